import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest
import requests

from tests.endurance.tables import MOVIE, Probe, as_csv, imported, repeating
from tests.server import wait_for

# Far above what is measured, and far below the minute that a blocked server would take.
PATIENCE = 5


def upload_slowly(server, token, done):
    """Sends a little at a time until `done` is set, and then the rest."""
    content = as_csv(np.random.default_rng(0).normal(size=(50_000, 4)), kind=["a", "b"] * 25_000)
    form = {"files": {"file": ("slow.csv", content)}, "data": {"label": "kind", "tune": "false"}}
    whole = requests.Request("POST", server.url, **form).prepare()

    class Body:
        def __len__(self):
            return len(whole.body)

        def __iter__(self):
            for start in range(0, len(self), 2000):
                yield whole.body[start : start + 2000]
                done.wait(0.1)

    api = server.client(token)
    return api.finish(
        api.post("imports/", data=Body(), headers={"Content-Type": whole.headers["Content-Type"]})
    )


def during_two_slow_uploads(server, token, work):
    done = Event()
    answers = Probe(server.client(token), "datasets/movies/classify/", MOVIE)
    edits = Probe(server.client(token), "datasets/movies/samples/", {"values": [99, 1], "label": "Action"})
    with ThreadPoolExecutor() as pool:
        uploads = [pool.submit(upload_slowly, server, token, done) for _ in range(2)]
        try:
            with repeating(answers, pause=0.02), repeating(edits, pause=0.2):
                work()
            assert not any(upload.done() for upload in uploads)
        finally:
            done.set()
    print(f"\nclassify: {answers}\nadd a sample: {edits}")
    assert [upload.result()["result"]["imported"] for upload in uploads] == [50_000] * 2
    assert max(answers.seconds + edits.seconds) < PATIENCE


def test_uploads_that_take_a_minute(server):
    during_two_slow_uploads(server, server.token(), lambda: time.sleep(60))


def test_importing_a_million_then_the_largest_batch_then_deleting_them(server, million):
    token = server.token()
    api = server.client(token)
    # With 23 neighbours each, the reply is just inside the limit of 5 million values.
    batch = {"items": np.random.default_rng(1).normal(size=(10_000, 16)).round(3).tolist(), "show": 23}

    def work():
        marks = [time.monotonic()]
        slug = imported(api, million.read_bytes())
        marks.append(time.monotonic())
        reply = api.post(f"datasets/{slug}/classify-batch/", json=batch)
        assert reply.ok, reply.text
        marks.append(time.monotonic())
        assert api.delete(f"datasets/{slug}/").status_code == 204
        wait_for(
            lambda: not server.query("SELECT 1 FROM classifier_dataset WHERE state = 'deleted'"), 120, 0.3
        )
        print(
            "\nimport {:.1f} s, batch {:.1f} s, erasing {:.1f} s".format(*np.diff([*marks, time.monotonic()]))
        )

    during_two_slow_uploads(server, token, work)


@pytest.mark.parametrize("writers", [1, 16])
def test_writers_who_never_pause(server, writers):
    token, seconds = server.token(), 5
    sample, api = {"values": [1], "label": "a"}, server.client(token)
    slugs = [
        api.post("datasets/", json={"name": "d", "features": [{"name": "x"}]}).json()["slug"]
        for _ in range(writers)
    ]
    probes = [Probe(server.client(token), f"datasets/{slug}/samples/", sample) for slug in slugs]
    with repeating(*probes):
        time.sleep(seconds)
    for slug, probe in zip(slugs, probes, strict=True):
        assert api.get(f"datasets/{slug}/").json()["sample_count"] == len(probe.seconds)
    probes[0].seconds = [each for probe in probes for each in probe.seconds]
    print(f"\n{len(probes[0].seconds) / seconds:.0f} writes a second; {probes[0]}")
