import gzip

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from classifier.errors import BadInput
from classifier.limits import Limits
from classifier.tables import pieces
from classifier.tables.options import ReadOptions
from classifier.tables.reader import read_table
from tests.tables.reading import cells_of, saved

CELLS = st.sampled_from(["a", "é", "", '"a,b"', '"a\nb"', '"a\r\n,""b"""', '5" disk', '"""\n"'])


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(pieces, "BLOCK_BYTES", 48)
    monkeypatch.setattr(pieces, "PIECE_BYTES", 100)


def in_pieces(path):
    found = pieces.text_pieces(path, read_table(path, ReadOptions(), Limits(), preview=True), "")
    return found, [table for piece in found for table, _ in piece.tables(ReadOptions(), Limits())]


@settings(max_examples=150)
@given(
    st.lists(CELLS, min_size=20, max_size=40),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from([bytes, gzip.compress]),
    st.booleans(),
)
def test_the_pieces_hold_the_rows_and_lines_of_the_whole_file(cells, end, encoding, pack, closed):
    lines = ["size,note,count", *(f"{row}.5,{cell},{row % 3}" for row, cell in enumerate(cells))]
    with saved(pack((end.join(lines) + end * closed).encode(encoding))) as path:
        whole, (_, tables) = read_table(path, ReadOptions(), Limits()), in_pieces(path)
    assert len(tables) > 2
    assert [row for table in tables for row in cells_of(table)] == cells_of(whole)
    assert [line for table in tables for line in table.lines] == list(whole.lines)
    assert {tuple(column.name for column in table.columns) for table in tables} == {("size", "note", "count")}


def test_a_plain_file_is_divided_and_its_title_passed_over():
    with saved("Sizes\n\nx;y\n" + "".join(f"{row},5;{row}\n" for row in range(100))) as path:
        found, tables = in_pieces(path)
    assert len(found) > 4
    assert [row for table in tables for row in cells_of(table)] == [[f"{n},5", str(n)] for n in range(100)]


def test_a_quotation_mark_left_open_is_named(monkeypatch):
    monkeypatch.setattr("classifier.tables.reader.PREVIEW_BYTES", 10)
    content = "x,y\n" + "1,2\n" * 20 + '1,"2\n' + "1,2\n" * 100
    with saved(content) as path, pytest.raises(BadInput, match="quotation mark"):
        in_pieces(path)
