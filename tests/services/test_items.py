import pytest

from classifier.errors import BadInput
from classifier.services.answering.items import example_item, split_row
from classifier.services.arrays import snapshots
from classifier.services.store.schema import schema_of


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ("150\tdark red", ["150", "dark red"]),
        ("150, dark red\n", ["150", "dark red"]),
        ('150,"red; ripe"', ["150", "red; ripe"]),
        ("150;red, ripe", ["150", "red, ripe"]),
        (" 150   red ", ["150", "red"]),
        ("150\t\r\n", ["150", ""]),
        ("\tred", ["", "red"]),
        ("NA,NA", ["", ""]),
        ("150,red,Apple", ["150", "red"]),
        ("apple,150,red", ["150", "red"]),
        ("id,Colour,grams\r\n7,red,150\r\n", ["150", "red"]),
        ("colour\ndark red", ["", "dark red"]),
    ],
)
def test_a_row_as_people_paste_it(fruit, text, cells):
    assert split_row(schema_of(fruit), text) == cells


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (" \n", "Paste one row"),
        ("1,a\n2,b\n3,c", "classify a file"),
        ("1,a\n2,b", "must name features"),
        ("7,150,red", "3 values for 2 features"),
        ("apple,150,apple", "3 values for 2 features"),
        ("grams,colour\n150", "1 value for 2 headings"),
        ("grams,Grams\n1,2", "twice"),
        ("grams," * 100_000 + "\n1", "more than any dataset"),
        ("9" * 200_000, "cannot be read"),
    ],
    ids=lambda value: value[:20],
)
def test_a_doubtful_row_is_refused(fruit, text, complaint):
    with pytest.raises(BadInput, match=complaint):
        split_row(schema_of(fruit), text)


def test_an_example_is_made_of_stored_values(fruit):
    for _ in range(20):
        grams, colour = example_item(snapshots.current(fruit))
        assert grams in (120, 150, 170)
        assert colour in ("red", "green", "yellow")
