"""A million samples, backed up under writes and then restored or moved."""

import subprocess
import time

import pytest

from tests.endurance.tables import MOVIE, Probe, imported, repeating
from tests.server import Server


def contents(api, slug):
    item = {"values": [0.5] * 16, "show": 100}
    replies = [
        api.get(f"datasets/{slug}/export/?type=csv"),
        api.get(f"datasets/{slug}/history/"),
        api.post(f"datasets/{slug}/classify/", json=item),
    ]
    assert all(reply.ok for reply in replies)
    export, history, answer = replies[0].content, replies[1].json(), replies[2].json()
    distances = [neighbour.pop("distance") for neighbour in answer["neighbours"]]
    return (hash(export), history, answer["neighbours"], answer["votes"]), distances


def test_a_million_samples_arrive_unchanged(tmp_path, database, million):
    backup = tmp_path / "backup.sqlite3"
    with Server(tmp_path / "old", env={"DATABASE_URL": ""}) as old:
        token = old.token()
        slug = imported(old.client(token), million.read_bytes())
        edits = Probe(old.client(token), "datasets/movies/samples/", {**MOVIE, "label": "Romance"})
        with repeating(edits, pause=0.01):
            began = time.monotonic()
            old.command("backup", backup)
            print(
                f"\nbackup: {time.monotonic() - began:.1f} s, {backup.stat().st_size:,} bytes\nedits: {edits}"
            )
        before, distances = contents(old.client(token), slug)
    new, began = Server(tmp_path / "new", **database), time.monotonic()
    new.command("restore", backup)
    print(f"restore: {time.monotonic() - began:.1f} s")
    with new:
        after, new_distances = contents(new.client(token), slug)
        assert after == before
        # Spreads are summed in the order that a cache holds the rows, so the last bits may differ.
        assert new_distances == pytest.approx(distances, rel=1e-13)
        movies = new.client(token).get("datasets/movies/").json()
        assert movies["sample_count"] == 6 + movies["revision"] - 2


def test_pg_dump_as_the_manual_gives_it(tmp_path, postgres):
    with Server(tmp_path / "old", postgres=postgres.url) as old:
        token = old.token()
        dump = [postgres.programs / "pg_dump", "-Fc", "-f", tmp_path / "dump", old.env["DATABASE_URL"]]
        subprocess.run(dump, check=True)
        before = old.client(token).get("datasets/movies/samples/").json()
    new = Server(tmp_path / "new", postgres=postgres.url)
    load = [postgres.programs / "pg_restore", "--no-owner", "-d", new.env["DATABASE_URL"], tmp_path / "dump"]
    subprocess.run(load, check=True)
    with new:
        assert new.client(token).get("datasets/movies/samples/").json() == before


def test_every_kind_of_value_arrives_with_its_scores_undo_and_redo(tmp_path, database):
    backup, homes = tmp_path / "backup.sqlite3", "datasets/homes/"
    kinds = {"note": "text", "seen": "vector", "sold": "date", "type": "nominal", "rooms": "numeric"}
    features = [{"name": name, "kind": kind} for name, kind in kinds.items()]
    samples = [
        {
            "values": [f"près du “métro”\n{n % 5}", [n / 7, 1e-300, -3], f"{1950 + n}-03-01", "ab"[n % 2], n],
            "label": (n % 5 + n / 7) * 1e25,
        }
        for n in range(60)
    ]

    def shown(api):
        answer = api.post(f"{homes}classify/", json={"values": samples[7]["values"]}).json()
        replies = [api.get(homes + part) for part in ("", "samples/", "scores/", "quality/")]
        assert all(reply.ok for reply in replies)
        return [reply.json() for reply in replies[:3]], answer["value"]

    with Server(tmp_path / "old", env={"DATABASE_URL": ""}) as old:
        token = old.token()
        api = old.client(token)
        assert api.post("datasets/", json={"name": "Homes", "label_kind": "number", "features": features}).ok
        assert api.post(f"{homes}samples/", json=samples).ok
        assert api.finish(api.post(f"{homes}tune/", json={}))["state"] == "done"
        first = api.get(f"{homes}samples/").json()["results"]
        assert api.patch(f"{homes}samples/{first[0]['id']}/", json=samples[1]).ok
        second = api.get(f"{homes}samples/").json()["results"]
        assert api.patch(homes, json={"label_kind": "category"}).ok
        third = api.get(f"{homes}samples/").json()["results"]
        assert api.post(f"{homes}undo/", json={}).ok
        assert api.finish(api.post(f"{homes}evaluate/", json={}))["state"] == "done"
        before, value = shown(api)
        old.command("backup", backup)
    new = Server(tmp_path / "new", **database)
    new.command("restore", backup)
    with new:
        api = new.client(token)
        after, new_value = shown(api)
        assert (after, new_value) == (before, pytest.approx(value, rel=1e-9))
        for step, expected in (("redo", third), ("undo", second), ("undo", first)):
            assert api.post(f"{homes}{step}/", json={}).ok
            assert api.get(f"{homes}samples/").json()["results"] == expected
        assert "Traceback" not in new.log
