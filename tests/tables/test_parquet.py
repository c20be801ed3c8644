import bz2
import gzip
import io
import lzma
import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from classifier.errors import BadInput, TooLarge
from classifier.limits import Limits
from classifier.tables import reader
from tests.tables.reading import cells_of, read, table_of

CSV = "size,colour,kind\n1.5,red,a\n2.25,,b\n,blue,a\n4,red,b\n"


def parquet(columns, **options):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, **options)
    return file.getvalue()


def test_parquet_and_gzip_read_as_the_plain_file_does():
    plain = read(CSV)
    for content in (pd.read_csv(io.StringIO(CSV)).to_parquet(), gzip.compress(CSV.encode("utf-16"))):
        found = read(content)
        assert (found.roles, found.rows) == (plain.roles, plain.rows)


@pytest.mark.parametrize(
    ("values", "cells"),
    [
        (pa.array([0.1 + 0.2, np.nan, None]), ["0.30000000000000004", "", ""]),
        (pa.array([0.1], pa.float32()), ["0.1"]),
        (pa.array([2**63 - 1]), ["9223372036854775807"]),
        (pa.array([Decimal("1.50")]), ["1.50"]),
        (pa.array([True, None]), ["TRUE", ""]),
        (pa.array(["a", None, "a"]).dictionary_encode(), ["a", "", "a"]),
        (pa.array(["é"], pa.large_string()), ["é"]),
        (pa.array([b"\xff"]), ["ff"]),
        (pa.array([date(2026, 3, 1)]), ["2026-03-01"]),
        (
            pa.array([datetime(2026, 3, 1), datetime(2026, 3, 1, 8, 30)]),
            ["2026-03-01", "2026-03-01 08:30:00"],
        ),
        (pa.array([datetime(2026, 3, 1, tzinfo=UTC)]), ["2026-03-01 00:00:00Z"]),
        (pa.array([time(8, 30)]), ["08:30:00"]),
        (pa.array([timedelta(minutes=1.5)]), ["90"]),
        (pa.array([[1.5, 2], None]), ["[1.5, 2]", ""]),
        (pa.array([[1.5, 2]], pa.list_(pa.float32(), 2)), ["[1.5, 2]"]),
        (pa.array([[1.5, None]]), ["[1.5,null]"]),
        (pa.array([["a"]]), ['["a"]']),
        (pa.array([{"a": "b"}]), ['{"a":"b"}']),
        (pa.array([uuid.UUID(int=1).bytes], pa.uuid()), [str(uuid.UUID(int=1))]),
        (pa.nulls(1), [""]),
    ],
    ids=lambda each: str(getattr(each, "type", "")),
)
def test_each_type_becomes_a_cell_that_loses_nothing(values, cells):
    table = table_of(parquet({"x": values, "y": ["y"] * len(values)}))
    assert [row[0] for row in cells_of(table)] == cells


def test_a_text_in_parquet_is_never_a_marker_or_a_total():
    rows = read(parquet({"x": [1.0, 2.0, 3.0], "where": ["NA", "#N/A", "Total"], "y": ["NA", "b", "c"]})).rows
    assert rows == [[1, "NA", "NA"], [2, "#N/A", "b"], [3, "Total", "c"]]


def test_categories_stay_nominal_and_an_index_is_not_measured():
    codes = pd.Categorical(["3", "1", "2", "1"])
    frame = pd.DataFrame({"code": codes, "x": [0.5, 2, 1, 7], "y": list("abab")}, index=[9, 2, 40, 3])
    roles = read(frame.to_parquet(), label="y").roles
    assert [role for role in roles.values() if role in ("nominal", "numeric")] == ["nominal", "numeric"]


def test_a_heading_called_par1_is_text():
    assert cells_of(table_of("PAR1,kind\n1,a\n2,b\n")) == [["1", "a"], ["2", "b"]]


def test_a_preview_reads_only_the_start(monkeypatch):
    monkeypatch.setattr(reader, "PREVIEW_ROWS", 10)
    monkeypatch.setattr(reader, "PREVIEW_BYTES", 100)
    monkeypatch.setattr(reader, "_PREVIEW_LINES", 1)
    text = "x,y\n" + "".join(f"{row},a\n" for row in range(100))
    for content in (parquet({"x": range(100), "y": ["a"] * 100}), gzip.compress(text.encode())):
        start = table_of(content, preview=True)
        assert start.partial
        assert cells_of(start) == cells_of(table_of(content))[: len(start)] != []
        assert len(start) < 30


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (parquet({"x": [1, 2]})[:-9], "Parquet file cannot be read"),
        (parquet({"x": pa.array([], pa.int8())}), "no rows"),
        (gzip.compress(CSV.encode())[:-9], "gzip file is damaged"),
        (bz2.compress(CSV.encode()), "packed with bzip2"),
        (lzma.compress(CSV.encode()), "packed with xz"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_cannot_be_read_is_refused_with_its_cause(content, cause):
    with pytest.raises(BadInput, match=cause):
        table_of(content)


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(b"x,y\n" + b"1,a\n" * 100_000),
        parquet({"x": ["long" * 250] * 1000}),
        parquet({"x": [["long" * 250]] * 1000}),
        parquet({"x": [[0] * 1000] * 1000}),
    ],
    ids=["gzip", "texts", "lists of texts", "lists of numbers"],
)
def test_a_small_file_that_unpacks_past_a_limit_is_refused(content):
    with pytest.raises(TooLarge):
        table_of(content, limits=Limits(upload_bytes=100_000, workbook_bytes=100_000, cells=100_000))
