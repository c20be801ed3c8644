"""Killed processes, a full disk and a database that goes away."""

import random
import time
from collections import Counter
from contextlib import suppress
from itertools import count

import numpy as np
import pytest
import requests
from django.utils import timezone

from classifier.services.work.job_runs import STALE_AFTER
from tests.endurance.tables import MOVIE, Probe, as_csv, imported, repeating, upload, wait_until_tidy
from tests.server import Server, wait_for

ROWS = 60_000
OPEN_JOBS = "SELECT count(*) FROM classifier_job WHERE state IN ('queued', 'running')"
WRITING = "SELECT 1 FROM classifier_batch WHERE state = 'staging'"
# The examples have no owner.
IMPORTED = "SELECT sample_count FROM classifier_dataset WHERE state = 'live' AND owner_id IS NOT NULL"


def table(label, rows=ROWS):
    return as_csv(np.random.default_rng(0).normal(size=(rows, 4)).round(4), kind=[label] * rows)


def two_labels(rows):
    return as_csv(np.random.default_rng(0).normal(size=(rows, 4)).round(4), kind=["a", "b"] * (rows // 2))


def check_counts(server):
    """The counts that pages show are those of the rows that are there."""
    stored = server.query(
        "SELECT s.label_id, count(*) FROM classifier_sample s JOIN classifier_batch b ON b.id = s.batch_id "
        "WHERE b.state = 'visible' GROUP BY s.label_id"
    )
    assert dict(stored) == dict(
        server.query("SELECT id, sample_count FROM classifier_label WHERE sample_count > 0")
    )


def test_twenty_kills_lose_nothing(server):
    token, chance, numbers = server.token(), random.Random(0), count()
    api, acknowledged, imports, tunings, caught = server.client(token), set(), {}, [], Counter()
    growing, tuned = imported(api, two_labels(10)), imported(api, two_labels(6000))

    def write():
        sample = {"key": f"k{next(numbers)}", "values": [1, 2], "label": "Action"}
        with suppress(requests.RequestException):
            reply = server.client(token).post("datasets/movies/samples/", json=sample)
            assert reply.status_code == 201, reply.text
            acknowledged.add(sample["key"])

    for number in range(20):
        # A user each, since one may have only 20 jobs waiting.
        user = server.client(server.token(f"user{number}"))
        with repeating(write, write, pause=0.01):
            imports[f"append{number}"] = upload(user, table(f"append{number}"), dataset=growing).json()["id"]
            imports[f"new{number}"] = upload(user, two_labels(ROWS), name=f"new{number}").json()["id"]
            tunings.append(user.post(f"datasets/{tuned}/tune/", json={}).json()["id"])
            time.sleep(chance.uniform(0, 1.2))
            server.kill()
        caught.update(
            kind for (kind,) in server.query("SELECT kind FROM classifier_job WHERE state = 'running'")
        )
        # Spares the wait for them to go stale, which the next test sits through.
        server.query(f"UPDATE classifier_job SET heartbeat = '{timezone.now() - STALE_AFTER}'")
        server.start()

    wait_for(lambda: server.query(OPEN_JOBS) == [(0,)], 300, 0.5)
    api = server.client(token)
    assert acknowledged <= {key for (key,) in server.query('SELECT "key" FROM classifier_sample')}
    sizes = Counter(api.get(f"datasets/{growing}/").json()["labels"])
    for name, size in server.query("SELECT name, sample_count FROM classifier_dataset WHERE state = 'live'"):
        sizes[name] += size
    states = {name: api.get(f"jobs/{job}/").json()["state"] for name, job in imports.items()}
    assert {name: sizes[name] for name in states} == {
        name: ROWS * (states[name] == "done") for name in states
    }
    endings = Counter(api.get(f"jobs/{job}/").json()["state"] for job in tunings)
    check_counts(server)
    wait_until_tidy(server)
    print(f"\n{len(acknowledged):,} acknowledged writes kept; jobs killed while running: {dict(caught)}")
    print(f"imports: {dict(Counter(states.values()))}; tunings: {dict(endings)}")
    assert caught["import"] and caught["tune"]


@pytest.mark.parametrize("ending", ["worker killed", "server stopped"])
def test_an_import_cut_short_is_taken_up_again(server, ending):
    token = server.token()
    api = server.client(token)
    started = upload(api, two_labels(1_500_000))
    wait_for(lambda: server.query("SELECT 1 FROM classifier_sample WHERE id > 50000 LIMIT 1"))
    began = time.monotonic()
    if ending == "server stopped":
        assert server.stop() == 0
        api = server.start().client(token)
    else:
        server.job_worker().kill()
    answers = Probe(server.client(token), "datasets/movies/classify/", MOVIE)
    edits = Probe(server.client(token), "datasets/movies/samples/", {**MOVIE, "label": "Romance"})
    with repeating(answers, edits, pause=0.1):
        job = api.finish(started)
    print(f"\ndone {time.monotonic() - began:.0f} s later\nclassify: {answers}\nadd a sample: {edits}")
    assert api.get(f"datasets/{job['result']['dataset']}/").json()["sample_count"] == 1_500_000
    assert server.query(IMPORTED) == [(1_500_000,)]
    wait_until_tidy(server)
    check_counts(server)


def fill(disk):
    with suppress(OSError), (disk / "ballast").open("ab", buffering=0) as ballast:
        while True:
            ballast.write(bytes(1 << 16))


def first_refusal(send):
    """Space that files have already claimed takes a few more writes."""
    return wait_for(lambda: not (reply := send()).ok and [reply], pause=0)[0]


def test_a_full_disk(tmp_path, small_disk):
    with Server(tmp_path, env={"DATABASE_URL": "", "KNNSITE_DATA_DIR": small_disk / "data"}) as server:
        api, browser = server.client(server.token()), server.client()
        browser.join(server.administrator_link)
        started = upload(api, two_labels(700_000))
        wait_for(lambda: server.query(WRITING), pause=0.01)
        with repeating(lambda: fill(small_disk), pause=0.01):
            sample = {"values": [99, 1], "label": "Action", "extra": {"note": "x" * 9000}}
            refused = first_refusal(lambda: api.post("datasets/movies/samples/", json=sample))
            for reply in (refused, upload(api, two_labels(10)), upload(api, two_labels(200_000))):
                assert (reply.status_code, "full" in reply.json()["error"]["message"]) == (503, True)
            page = first_refusal(lambda: browser.submit("/accounts/tokens/", name="x" * 200))
            assert (page.status_code, "disk is full" in page.text) == (503, True)
            for slug, values in (("movies", [18, 90]), ("penguins", {"body_mass_g": 4000})):
                assert api.post(f"datasets/{slug}/classify/", json={"values": values}).ok
            assert api.get("/health/").json()["disk"] == "nearly full"
            assert "full" in server.command("backup", small_disk / "backup", check=False).stderr
            time.sleep(3)
        (small_disk / "ballast").unlink()

        assert api.post("datasets/movies/samples/", json=sample).status_code == 201
        job = api.finish(started)
        assert job["state"] == "done" or "disk is full" in job["error"]["message"]
        assert server.query(IMPORTED) == [(700_000,)] * (job["state"] == "done")
        wait_until_tidy(server)
        imported(api, two_labels(10))
        check_counts(server)
        assert server.query("PRAGMA integrity_check") == [("ok",)]
        assert [path.name for path in small_disk.iterdir()] == ["data"]


def test_a_database_restart(tmp_path, postgres):
    with Server(tmp_path, postgres=postgres.url) as server:
        api, browser = server.client(server.token()), server.client()
        browser.join(server.administrator_link)
        started = upload(api, two_labels(700_000))
        wait_for(lambda: server.query(WRITING), pause=0.01)
        postgres.stop()
        try:
            replies = [
                api.post("datasets/movies/classify/", json=MOVIE),
                *(user.get(path) for user in (browser, server.client()) for path in ("/", "datasets/")),
                *(browser.get(path) for path in ("/datasets/movies/", "/admin/", "/accounts/")),
                browser.submit("/accounts/tokens/", name="x"),
                browser.post("/import/", files={"file": ("a.csv", bytes(2_000_000))}),
            ]
            assert [(each.status_code, "cannot be reached" in each.text) for each in replies] == [
                (503, True)
            ] * 10
            assert api.get("/health/").status_code == 503
            time.sleep(5)
        finally:
            postgres.start()
        began = time.monotonic()
        assert all(api.post("datasets/movies/classify/", json=MOVIE).ok for _ in range(50))
        assert browser.get("/accounts/", allow_redirects=False).status_code == 200
        imported(api, two_labels(10))
        assert api.finish(started)["result"]["imported"] == 700_000
        print(f"\nthe import was done {time.monotonic() - began:.0f} s later")
        wait_until_tidy(server)
        check_counts(server)
