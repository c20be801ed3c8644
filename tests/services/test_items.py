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


@pytest.mark.parametrize(
    ("features", "text", "cells"),
    [
        ("numeric nominal", ".\t\\N", ["", ""]),
        ("numeric text", '3,"two\r\n\r\nlines, ""quoted"""\r\n', ["3", 'two\n\nlines, "quoted"']),
        ("numeric text", 'x1\tx0\n"a\nb"\t3', ["3", "a\nb"]),
        ("date text", "..;-", ["", "-"]),
        ("vector numeric", "[1, 2.5e-3],7", ["[1, 2.5e-3]", "7"]),
        ("vector numeric", '"[1, 2]",7', ["[1, 2]", "7"]),
        ("vector", "1, 2, 3", ["1, 2, 3"]),
        ("text", "Hello,\nmy card, it is lost.\nThanks", ["Hello,\nmy card, it is lost.\nThanks"]),
        ("text", "my card\tlost", ["my card"]),
        ("text", "card lost", ["card lost"]),
    ],
)
def test_a_pasted_row_of_any_kinds(make_dataset, features, text, cells):
    kinds = features.split()
    dataset = make_dataset({f"x{n}": kind for n, kind in enumerate(kinds)}, [(*[None] * len(kinds), "lost")])
    assert split_row(schema_of(dataset), text) == cells


def test_a_pasted_number_label_is_passed_over_only_if_its_place_is_clear(make_dataset):
    homes = make_dataset({"type": "nominal", "area": "numeric"}, [("flat", 50, 9)], label_kind="number")
    assert (
        split_row(schema_of(homes), "flat,60,100")
        == split_row(schema_of(homes), "100,flat,60")
        == ["flat", "60"]
    )
    plain = make_dataset({"area": "numeric"}, [(50, 9)], label_kind="number")
    with pytest.raises(BadInput, match="2 values for 1 feature"):
        split_row(schema_of(plain), "60,100")
