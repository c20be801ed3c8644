"""The `classify` command on a folder, with a real Dask scheduler and workers on this machine."""

import gzip
import io
import json
import logging
from contextlib import closing
from http.client import HTTPConnection

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from distributed import LocalCluster
from django.core.management import CommandError, call_command

from classifier.bulk.cluster import connected
from classifier.bulk.folders import find_files
from classifier.errors import BadInput
from classifier.tables import pieces
from tests.tables.doors import import_file


@pytest.fixture(scope="module")
def scheduler():
    """In this process, so that the workers see the small pieces below."""
    options = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        yield cluster.scheduler_address


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(pieces, "BLOCK_BYTES", 1000)
    monkeypatch.setattr(pieces, "PIECE_BYTES", 2000)
    monkeypatch.setattr(pieces, "PIECE_ROWS", 50)


def table(count, seed):
    random = np.random.default_rng(seed)
    size, zone = random.normal(size=count).round(3), random.choice(["north", "south"], count)
    words = np.array(["late parcel", "broken\nlid, badly", "wrong colour sent"])[(size > 0) + (size > 1) * 1]
    return pd.DataFrame(
        {
            "size": size,
            "zone": zone,
            "day": (pd.Timestamp("2025-01-01") + pd.to_timedelta(random.integers(300, size=count), "D")).date,
            "note": [f"{each} {number}" for number, each in enumerate(words)],
            "kind": np.where(size + (zone == "north") > 0.5, "big", "small"),
            "price": (100 + 20 * size + random.normal(size=count)).round(2),
        }
    )


def dataset(client, label):
    options = {"label": label, "text": "note", "ignore": "price" if label == "kind" else "kind", "tune": True}
    return import_file(client, table(120, 0).to_csv(index=False), **options)["dataset"]


def classify(*arguments):
    printed = io.StringIO()
    call_command("classify", *map(str, arguments), "--json", stdout=printed, stderr=io.StringIO())
    return json.loads(printed.getvalue())


def answers_in(path):
    found = pd.concat(map(pd.read_parquet, sorted(path.rglob("*.parquet")) if path.is_dir() else [path]))
    first = "predicted label" if "predicted label" in found else "predicted value"
    return found.loc[:, first:].reset_index(drop=True)


@pytest.mark.parametrize(("label", "options"), [("kind", []), ("price", []), ("price", ["--same", "zone"])])
def test_a_folder_gets_the_answers_of_one_file(api, owner, tmp_path, scheduler, label, options):
    slug, rows, source = dataset(api(owner), label), table(500, 1), tmp_path / "in"
    source.mkdir()
    rows.to_csv(tmp_path / "all.csv", index=False)
    rows[:200].to_csv(source / "a.csv", index=False)
    rows[200:400].to_parquet(source / "b.parquet", index=False, row_group_size=30)
    (source / "c.csv.gz").write_bytes(gzip.compress(rows[400:490].to_csv(index=False).encode()))
    rows[490:].to_csv(source / "d.tsv", index=False, sep="\t")
    for other in ("README.md", "_SUCCESS", ".a.csv.crc"):
        (source / other).write_text("no table")

    one = classify(slug, tmp_path / "all.csv", "-o", tmp_path / "all.parquet", *options)
    many = classify(slug, source, "-o", tmp_path / "out", "--scheduler", scheduler, *options)

    pd.testing.assert_frame_equal(answers_in(tmp_path / "out"), answers_in(tmp_path / "all.parquet"))
    figure = "accuracy" if label == "kind" else "mean_absolute_error"
    assert (many["rows"], many["revision"], many[figure]) == (
        500,
        one["revision"],
        pytest.approx(one[figure]),
    )
    assert "Passed over 1 file of other types: “README.md”." in many["messages"]
    written = [path.name[0] for path in (tmp_path / "out").iterdir()]
    assert written.count("a") > 2 and written.count("b") > 2 and "_" in written
    typed = pq.read_schema(next((tmp_path / "out").glob("b.*")))
    assert typed.types[:6] == pq.read_schema(source / "b.parquet").types


def test_a_subfolders_name_is_a_column_and_a_bad_row_gets_its_error(fruit, tmp_path, scheduler):
    for colour, grams in (("red", "130\nheavy\n"), ("yellow", "130\n")):
        (tmp_path / "in" / f"colour={colour}").mkdir(parents=True)
        (tmp_path / "in" / f"colour={colour}" / "part.csv").write_text(f"grams\n{grams}")

    with pytest.raises(CommandError, match=r"1 row failed\. colour=red/part\.csv: Line 3, column “grams”"):
        classify(fruit.slug, tmp_path / "in", "-o", tmp_path / "out", "--scheduler", scheduler)

    rows = pq.read_table(tmp_path / "out").to_pylist()
    assert [(row["colour"], row["predicted label"]) for row in rows] == [
        ("red", "apple"),
        ("red", None),
        ("yellow", "banana"),
    ]
    assert "“heavy” is not a finite number" in rows[1]["error"]


def test_a_file_that_cannot_be_read_is_named_and_the_output_is_not_marked_whole(fruit, tmp_path, scheduler):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "other.csv").write_text("grams,shade\n1,red\n")
    with pytest.raises(CommandError, match=r"other\.csv: The file has no column for “colour”"):
        classify(fruit.slug, tmp_path / "in", "-o", tmp_path / "out", "--scheduler", scheduler)
    assert list((tmp_path / "out").iterdir()) == []


def test_by_default_it_starts_workers_of_its_own(movies, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "new.csv").write_text("fights,kisses\n18,90\n")
    assert classify("movies", tmp_path / "in", "-o", tmp_path / "out", "--workers", 1)["labels"] == {
        "Romance": 1
    }


def test_links_to_folders_are_followed_unless_they_loop(tmp_path):
    for name in ("in/a.csv", "in/_temporary/b.csv", "other/c.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("grams\n1\n")
    (tmp_path / "in" / "linked").symlink_to(tmp_path / "other")
    assert find_files(tmp_path / "in") == ([tmp_path / "in/a.csv", tmp_path / "in/linked/c.csv"], [])
    (tmp_path / "other" / "back").symlink_to(tmp_path / "in")
    with pytest.raises(BadInput, match="back is a link to a folder that holds it"):
        find_files(tmp_path / "in")


def test_its_own_cluster_shows_no_pages_and_logs_no_chatter(caplog):
    with connected(None, 1) as client:
        (worker,) = client.scheduler_info()["workers"].values()
        for port in (client.cluster.scheduler.http_server.port, worker["services"]["dashboard"]):
            with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
                connection.request("GET", "/health")
                assert connection.getresponse().status == 404
    assert not [each for each in caplog.records if each.levelno < logging.WARNING]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "Name the folder to write"),
        (["-o", "in/out"], "inside the folder"),
        (["-o", "full"], "not an empty folder"),
        (["-o", "out", "--rank-by", "Action"], "in the order of its rows"),
        (["-o", "out", "--type", "csv"], "written as Parquet"),
        (["-o", "out", "--workers", "0"], "--workers"),
        (["-o", "out", "--scheduler", "nowhere://"], "No Dask scheduler"),
    ],
)
def test_what_cannot_be_done_is_refused_before_anything_is_written(
    movies, tmp_path, monkeypatch, options, cause
):
    monkeypatch.chdir(tmp_path)
    for folder in ("in", "full"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "new.csv").write_text("fights,kisses\n18,90\n")
    with pytest.raises(CommandError, match=cause):
        classify("movies", "in", *options)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["full", "in", "new.csv", "new.csv"]
