"""A later file may write the same values in another way."""

import pytest

from tests.tables.doors import import_file, stored


@pytest.fixture
def add(api, viewer):
    """Imports two files. Gives what was stored of the second, and what was said of it."""

    def add(first, later):
        client = api(viewer)
        result = import_file(client, f"x,kind\n{first}", label="kind", tune=False)
        said = import_file(client, f"x,kind\n{later}", dataset=result["dataset"])["messages"]
        samples = stored(client, result["dataset"])[result["imported"] :]
        return [(each["values"]["x"], each["label"]) for each in samples], " ".join(said)

    return add


@pytest.mark.parametrize(
    ("first", "later", "samples"),
    [
        ("1,1\n0,0\n", "TRUE,FALSE\nfalse,True\n", [(1, "0"), (0, "1")]),
        ("TRUE,TRUE\nFALSE,FALSE\n", "1,0\n0,1\n", [("TRUE", "FALSE"), ("FALSE", "TRUE")]),
        ("7%,a\n57%,b\n", "0.12,a\n0.07,b\n", [(12, "a"), (7, "b")]),
        ("0.7%,a\n5%,b\n", "0.8,a\n0.4,b\n", [(0.8, "a"), (0.4, "b")]),
        ("1h 30m,a\n50m,b\n", "45 min,a\n2 min,b\n", [(2700, "a"), (120, "b")]),
        ("2 days,a\n9 days,b\n", "1 day,a\n", [(1, "a")]),
    ],
)
def test_values_follow_the_stored_ones(add, first, later, samples):
    assert add(first, later)[0] == samples


def test_a_new_label_is_pointed_out_beside_the_stored_one_that_it_looks_like(add):
    samples, said = add("1.5,very_low\n2.5,high\n", "3.5,Very Low\n")
    assert samples == [(3.5, "Very Low")]
    assert "look alike but were kept apart: “very_low” and “Very Low”" in said
