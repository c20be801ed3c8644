import pytest

from classifier.errors import BadInput
from classifier.kinds.nominal import parse_nominal
from classifier.kinds.numeric import parse_number
from classifier.values import fold, listed, parse_text, tidy


@pytest.mark.parametrize(
    ("one", "other"),
    [("Café", " cafe\u0301 "), ("STRASSE", "Straße"), ("No", "NO"), ("ok", "OK"), ("é", "e\u0301")],
)
def test_texts_that_are_equal(one, other):
    assert fold(one) == fold(other)


@pytest.mark.parametrize(("one", "other"), [("Aa", "aa"), ("a", "A"), ("01234", "1234"), ("a b", "ab")])
def test_texts_that_differ(one, other):
    assert fold(one) != fold(other)


@pytest.mark.parametrize(
    ("given", "text"),
    [(3, "3"), (3.0, "3"), (2.5, "2.5"), (True, "true"), ("NA", "NA"), (" ? ", None), ("", None)],
)
def test_nominal_values(given, text):
    assert parse_nominal(given) == text


@pytest.mark.parametrize(
    ("given", "number"), [(" -.5 ", -0.5), ("−2", -2), ("1E3", 1000), (0, 0), ("", None)]
)
def test_numbers(given, number):
    assert parse_number(given) == number


@pytest.mark.parametrize("given", ["inf", "nan", float("nan"), "1_000", "0x10", "1,000", 10**400, False, [1]])
def test_what_is_no_number(given):
    with pytest.raises(BadInput):
        parse_number(given)


def test_long_lists_are_cut_short():
    assert [listed(list("abcd")[:count], most=3) for count in range(5)] == [
        "",
        "a",
        "a and b",
        "a, b and c",
        "a, b, c and 1 more",
    ]


@pytest.mark.parametrize("parse", [parse_number, parse_nominal, parse_text])
@pytest.mark.parametrize(
    "given", ["1" * 500_000 + "x", "a" + "\u0301\u0316" * 250_000], ids=["digits", "marks"]
)
def test_a_huge_value_is_refused_for_its_length(parse, given):
    with pytest.raises(BadInput, match="longer than 200 characters"):
        parse(given)


def test_a_text_at_the_limit_is_accepted_in_its_longest_decomposed_form():
    assert parse_text("\u03b1\u0314\u0342\u0345" * 200) == "\u1f87" * 200


def test_tidying_a_huge_run_of_marks_keeps_every_mark():
    marks = "\u0301\u0316" * 100_000

    assert sorted(tidy(marks)) == sorted(marks)
