"""Texts and vectors, value by value and as whole columns."""

import numpy as np
import pyarrow as pa
import pytest

from classifier.errors import BadInput
from classifier.kinds import KINDS
from classifier.kinds.base import BLOCK_REST, BLOCK_START, CODE, NUMBER
from classifier.kinds.layout import Layout
from classifier.kinds.vocabulary import Vocabulary

TEXT, VECTOR = KINDS["text"]({}), KINDS["vector"]({"length": 2})
BAD_VECTORS = {
    "[1, 2, 3]": "has 3 numbers, but needs 2",
    "[0, -0.0]": "all zeros",
    "[1, nan]": "not a number",
    "[1, inf]": "not a number",
    "[1, 1e200]": "not a finite number",
    "[1, ]": "a blank among",
    "[]": "not a vector",
    "[1, 2": "not a number",
}


def test_a_text_keeps_its_lines_and_any_script():
    assert TEXT.parse(" 第一行\r\n\r\n  σειρά <b> ") == "第一行\n\n  σειρά <b>"
    assert TEXT.parse(" \n") is None
    assert len(TEXT.parse("é" * 10_000)) == 10_000
    for bad in ("x" * 10_001, "a\0b", ["a"]):
        with pytest.raises(BadInput):
            TEXT.parse(bad)


@pytest.mark.parametrize("given", [[3, -0.5], "[3, -0.5]", " 3,-.5 ", "[ 3.  -0.5]", "(3e0,\n-5e-1)"])
def test_ways_to_write_a_vector(given):
    assert VECTOR.parse(given) == [3, -0.5]


@pytest.mark.parametrize("given", [[1, float("nan")], [1, None], [1, True], [[1], [2]], [1, 10**400], 5, {}])
def test_bad_lists(given):
    with pytest.raises(BadInput):
        VECTOR.parse(given)


@pytest.mark.parametrize(("cell", "message"), BAD_VECTORS.items())
def test_a_bad_cell_is_named_alone_and_in_a_column(cell, message):
    with pytest.raises(BadInput, match=message) as error:
        VECTOR.parse(cell)
    cells = VECTOR.read(pa.chunked_array([["[1, 2]", ""], [cell, None, "3 4"]]))
    assert cells.problems == {2: error.value.message}
    assert VECTOR.decode(cells.stored) == [[1, 2], None, None, None, [3, 4]]


@pytest.mark.parametrize("list_type", [pa.list_, pa.large_list])
def test_arrow_lists(list_type):
    column = pa.array([[9, 9], [1, 2], None, [1], [0, 0], [1, None], [3, 4]], list_type(pa.float32()))[1:]
    cells = VECTOR.read(column)
    assert sorted(cells.problems) == [2, 3, 4]
    assert VECTOR.export(cells.stored).to_pylist() == [[1, 2], None, None, None, None, [3, 4]]


def test_vectors_come_back_exactly():
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(3000, 384)) * 10.0 ** rng.integers(-300, 99, (3000, 1))
    kind = KINDS["vector"]({"length": 384})
    assert (kind.read(kind.export(numbers)).stored == numbers).all()
    assert (kind.read(pa.array(map(str, numbers[:50].tolist()))).stored == numbers[:50]).all()
    # Neither the other rows nor their order in memory may move a sample by a bit.
    assert (kind.measure(np.asfortranarray(numbers))[7] == kind.measure(numbers[7:8])).all()


def test_right_angles_are_one_apart_at_any_size():
    one, other, same = VECTOR.measure(np.array([[1e-300, 0], [0, 1e100], [7, 0]]))
    assert np.linalg.norm(one - other) == pytest.approx(1)
    assert (one == same).all()


def test_a_layout_of_every_kind():
    colours = KINDS["nominal"]({}, Vocabulary(["red"]))
    layout = Layout([VECTOR, KINDS["date"]({"order": "dmy"}), TEXT, KINDS["numeric"]({}), colours])
    rows = [[[0.0, 2.0], "1970-01-03", "hello", 5, "red"], [None] * 5]
    assert layout.types[[0, 1, 2, 9, 10, 521, 522]].tolist() == [
        *(BLOCK_START, BLOCK_REST, NUMBER, BLOCK_START, BLOCK_REST, NUMBER, CODE)
    ]
    values, stored, texts = layout.encode(rows), layout.store(rows), layout.texts(rows)
    assert values[0, [0, 1, 2, 521, 522]] == pytest.approx([0, 0.5**0.5, 2, 5, 0])
    assert np.isnan(values[1]).all() and texts == {9: ["hello", None]}
    assert layout.decode(stored, texts) == rows
    table = layout.read([layout.export(place, stored, texts) for place in range(5)], 2)
    assert (layout.decode(table.stored, table.texts), table.problems) == (rows, {})


def test_parts_share_their_features_weight():
    layout = Layout([KINDS["date"]({"order": "dmy"}), VECTOR])
    assert layout.weights([2, 3]).tolist() == [2, 0, 0, 0, 0, 0, 0, 3, 3]
    learned = np.array([1.0, 4, 4, 0, 0, 2, 2, 5, 5])
    weights, options = layout.split_weights(learned)
    assert (weights, options) == ([4, 5], [{"order": "dmy", "shares": [0.25, 1, 0, 0.5]}, {"length": 2}])
    assert (Layout([KINDS["date"](options[0]), VECTOR]).weights(weights) == learned).all()
