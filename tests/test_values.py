import pytest

from classifier.errors import BadInput
from classifier.values import fold, listed, parse_nominal, parse_number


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
