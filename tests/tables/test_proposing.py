"""Dates, texts, vectors and number labels, as a new dataset's file proposes them."""

import csv
import io
import json
from datetime import date, timedelta

import numpy as np
import pytest

from classifier.errors import BadInput
from classifier.tables.roles import proposing
from tests.tables.reading import column, read

RANDOM = np.random.default_rng(0)
DAYS = [date(2023, 1, 2) + timedelta(days=int(step)) for step in RANDOM.integers(0, 700, 40)]
SERIALS = [(day - date(1899, 12, 30)).days for day in DAYS]
ISO = [str(day) for day in DAYS]
WORDS = ["card", "late", "refund", "parcel", "broken", "never", "arrived", "please", "help", "order", "twice"]
SENTENCES = [" ".join(RANDOM.choice(WORDS, 7)) for _ in range(40)]
KINDS = ["pq"[at * at % 7 % 2] for at in range(40)]


def table(delimiter=",", **columns):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([columns, *zip(*columns.values(), strict=True)])
    return text.getvalue()


@pytest.mark.parametrize("spelling", ["%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%Y%m%d"])
def test_dates_are_measured(spelling):
    assert column([day.strftime(spelling) for day in DAYS]).values == ISO


@pytest.mark.parametrize("name", ["date", "bought", "Shipped on", "sold", "created_at"])
def test_serials_under_a_heading_that_names_a_day(name):
    found = column(SERIALS, name)
    assert found.values == ISO
    assert f"“{SERIALS[0]}” as {ISO[0]}" in found.said


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("salary", SERIALS),
        ("price paid", SERIALS),
        ("sales to date", SERIALS),
        ("speed", SERIALS),
        ("paid", [serial // 100 * 100 for serial in SERIALS]),
        ("paid", [f"{serial}.{serial % 90 + 10}" for serial in SERIALS]),
        ("sold", [f"${serial}" for serial in SERIALS]),
        ("sold", [serial * 3 for serial in SERIALS]),
    ],
)
def test_amounts_are_no_serials(name, cells):
    assert column(cells, name).role == "numeric"


@pytest.mark.parametrize(
    "cells",
    [
        [f"OCT-{1000 + n}" for n in range(30)],
        [f"1.{n % 5}.{n}" for n in range(30)],
        [f"{8 + n % 9}:{n + 10} PM" for n in range(30)],
        [*ISO[:20], *["some time in spring"] * 10],
    ],
)
def test_what_only_resembles_dates_is_kept_unmeasured(cells):
    assert column(cells).role == "extra"


def test_blanks_and_slips_among_dates():
    assert column([*ISO, "NaT", "0000-00-00", "NA", ""]).values == [*ISO, *[None] * 4]
    with pytest.raises(BadInput, match="Line 42, column “x”: “2023-02-30” is not a date"):
        column([*ISO, "2023-02-30"])


def test_an_open_order_is_asked_for():
    cells = ["01/02/2024", "03/04/2024", "05/06/2024"]
    question = "In “x”, “01/02/2024” is 2024-02-01 with the day first"
    assert column(cells).role == "extra"
    assert question in column(cells).said
    with pytest.raises(BadInput, match=question):
        column(cells, date=["x"])
    with pytest.raises(BadInput, match=question):
        read(table(x=cells, kind="aba"))
    assert column(cells, date_order="mdy").values == ["2024-01-02", "2024-03-04", "2024-05-06"]


def test_one_column_settles_the_order_of_another():
    found = read("sent,back,kind\n01/02/2024,13/02/2024,a\n03/04/2024,05/04/2024,b\n")
    assert found.rows[0] == ["2024-02-01", "2024-02-13", "a"]


def test_a_column_that_mixes_orders_is_refused():
    with pytest.raises(BadInput, match="“02/13/2024” does not have the day first"):
        column(["13/02/2024", "14/02/2024", "01/02/2024", "02/13/2024"])


def weighted(found):
    return {each.name: each not in found.plan.unweighted for each in found.plan.features}


def test_free_text_is_measured_unasked_only_where_nothing_else_is():
    sizes = RANDOM.random(40).round(2)
    assert weighted(read(table(id=range(40), body=SENTENCES, kind=KINDS))) == {"body": True}
    assert weighted(read(table(shop=["A"] * 40, body=SENTENCES, kind=KINDS))) == {"shop": True, "body": True}
    mixed = table(size=sizes, body=SENTENCES, kind=KINDS)
    assert weighted(read(mixed)) == {"size": True, "body": False}
    assert "measured only if tuning finds that it helps: “body”" in read(mixed).said
    assert weighted(read(mixed, text=["body"])) == {"size": True, "body": True}


def test_too_much_free_text_is_kept_unmeasured(monkeypatch):
    monkeypatch.setattr(proposing, "OPTIONAL_TEXT_CELLS", 50)
    longer = [f"{each} {each}" for each in SENTENCES]
    found = read(table(size=RANDOM.random(40), short=SENTENCES, long=longer, kind=KINDS))
    assert (found.roles["short"], found.roles["long"]) == ("extra", "text")


@pytest.mark.parametrize(
    ("name", "cells", "role"),
    [
        ("title", SENTENCES, "text"),
        ("x", ["".join(RANDOM.choice([*"送餐太慢速度品质都很好"], 12)) for _ in range(40)], "text"),
        ("payee", [f"TESCO STORES {n * 37}" for n in range(40)], "text"),
        ("name", [f"Lee{n}, Mrs. Ann May" for n in range(40)], "name"),
        ("ticket", [f"PC {n * 37}" for n in range(40)], "extra"),
        ("comments", [*SENTENCES[:5], *[""] * 35], "extra"),
    ],
)
def test_texts_names_and_ids(name, cells, role):
    found = read(table(size=RANDOM.random(40), **{name: cells}, kind=KINDS))
    assert found.roles[name] == role
    assert read(table(**{name: cells}, kind=KINDS)).roles[name] == "text"


@pytest.mark.parametrize("title", ["Tickets,\nby team,\n,\n", "Values,\n"])
def test_a_title_above_a_text_and_its_label(title):
    found = read(title + table(body=SENTENCES, kind=KINDS))
    assert (found.roles, len(found.rows)) == ({"body": "text", "kind": "label"}, 40)


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_long_texts_of_many_lines(delimiter):
    line = "Dear team; we met, talked, and left | at 10 20 30\twith tabs"
    texts = ["\n".join([f'{each} "{at}"', *[line] * (40 + 3 * at)]) for at, each in enumerate(SENTENCES)]
    assert read(table(delimiter, body=texts, kind=KINDS)).rows == [*map(list, zip(texts, KINDS, strict=True))]


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
@pytest.mark.parametrize("written", [json.dumps, lambda row: str(np.array(row))])
def test_vectors(delimiter, written):
    vectors = RANDOM.normal(size=(40, 384)).round(4).tolist()
    found = read(table(delimiter, embedding=[*map(written, vectors)], kind=KINDS))
    assert found.rows == [*map(list, zip(vectors, KINDS, strict=True))]


def test_a_vector_of_another_length_is_a_bad_cell_even_on_the_first_line():
    with pytest.raises(BadInput, match="Line 2, column “x”: this vector has 2 numbers, but needs 3"):
        column(["[1, 2]", *(f"[1, 2, {n}]" for n in range(9))])


def test_row_names_are_not_measured_beside_a_single_feature():
    found = read("x,label\nr1,1,a\nr2,7,b\nr3,2,a\n", label="label")
    assert (found.roles["column 1"], found.rows) == ("name", [[1, "a"], [7, "b"], [2, "a"]])


def test_lists_that_are_no_vectors():
    assert column(["[0, 10]", "[10, 20]"] * 6).role == "nominal"
    assert column([str([*range(n, n + 2 + n % 5)]) for n in range(20)]).role == "extra"


def with_labels(labels, name="label", **options):
    return read(table(x=RANDOM.random(len(labels)).round(3), **{name: labels}), **options)


BELL = RANDOM.normal(10, 3, 1500).clip(1).astype(int)


@pytest.mark.parametrize(
    ("name", "labels", "kind"),
    [
        ("label", RANDOM.lognormal(12, 0.5, 300).astype(int), "number"),
        ("label", RANDOM.normal(0, 5, 300).round(1), "number"),
        ("label", BELL, "number"),
        ("label", np.random.default_rng(1).normal(72, 9, 150).astype(int), "number"),
        ("label", RANDOM.geometric(0.15, 1000), "number"),
        ("label", [210_000, 185_000, 340_000, 99_500, 410_000, 275_000], "number"),
        ("label", RANDOM.integers(40, 100, 30), "number"),
        ("age", RANDOM.integers(18, 66, 2000), "number"),
        ("gpa", [3.1, 2.8, 3.4, 3.1, 3.9, 2.8, 3.3, 3.4, 2.5, 3.1], "number"),
        ("temperature", [19, 21, 20, 22, 19, 24, 21, 18, 20, 21], "number"),
        ("rent", [1200, 950, 1200, 1400, 1100, 950, 1650, 1100], "number"),
        ("rating", [4.5, 3, 2.5, 5, 4, 3.5], "category"),
        ("score", [7, 9, 10, 3, 8, 9, 6, 10], "category"),
        ("dose", [0.1, 0.2, 0.4, 0.8, 1.6] * 2, "category"),
        ("stars", RANDOM.integers(1, 6, 300), "category"),
        ("score", RANDOM.integers(0, 11, 300), "category"),
        ("rating", RANDOM.integers(1, 11, 300) / 2, "category"),
        ("label", RANDOM.integers(0, 77, 4000), "category"),
        ("label", np.repeat(range(40), 10), "category"),
        ("label", RANDOM.permutation(40)[RANDOM.geometric(0.15, 1000).clip(0, 39)], "category"),
        ("label", RANDOM.choice(RANDOM.integers(4000, 9000, 30), 600), "category"),
        ("label", RANDOM.normal(1990, 8, 600).astype(int), "category"),
        ("label", [1, 2, 3, 4, 5, 6], "category"),
        ("class", BELL, "category"),
        ("zip", RANDOM.integers(10_000, 99_999, 300), "category"),
        ("plan", ["$9.99", "$19.99", "$49.99"] * 20, "category"),
    ],
)
def test_what_the_label_is(name, labels, kind):
    found = with_labels(labels, name)
    assert found.plan.label_kind == kind
    assert ("a number will be predicted" in found.said) == (kind == "number")


def test_the_user_may_choose_either():
    assert with_labels([1, 2, 2, 5], label_kind="number").samples.numbers.tolist() == [1, 2, 2, 5]
    assert with_labels(BELL, label_kind="category").rows[0][-1] == str(BELL[0])


def test_a_number_label_is_read_as_a_numeric_feature_is():
    prices = ["$1,250.50", "$980", "($12.25)", "$13,400", "$7.10", "$45"]
    found = with_labels([*prices, "", "NA"])
    assert [row[-1] for row in found.rows] == [1250.5, 980, -12.25, 13_400, 7.1, 45]
    assert found.samples.skipped == 2
    with pytest.raises(BadInput, match="Line 8, column “label”: “unknown” is not a finite number"):
        with_labels([*prices, "unknown"])


@pytest.mark.parametrize("folder", ["accuracy", "numbers", "texts"])
def test_public_tables(corpus, folder):
    for path in (corpus / folder).glob("*.csv"):
        found = read(path.read_bytes())
        assert found.plan.label_kind == ("number" if folder == "numbers" else "category"), path.name
        assert ("text" in found.roles.values()) == (folder == "texts"), path.name


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize(("sorted_by", "role"), [("size", "extra"), ("kind", "extra"), ("", "date")])
def test_dates_that_only_follow_a_sorted_column_are_not_measured_unasked(sorted_by, role, shuffled):
    random = np.random.default_rng(1)
    columns = {"size": random.normal(size=40).round(3).tolist(), "kind": KINDS}
    columns = {name: sorted(cells) if name == sorted_by else cells for name, cells in columns.items()}
    order = random.permutation(40) if shuffled else range(40)
    columns = {"entered": sorted(ISO), **columns}
    content = table(**{name: [cells[row] for row in order] for name, cells in columns.items()})
    found = read(content)
    assert (found.roles["entered"], "would mislead" in found.said) == (role, role == "extra")
    assert read(content, date=["entered"]).roles["entered"] == "date"
