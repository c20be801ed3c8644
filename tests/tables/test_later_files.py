"""Files that follow a dataset's first one, and downloads that are used again."""

import pytest

from tests.tables.doors import classify_file, fetch, import_file, send_import, stored
from tests.tables.reading import workbook

AS_TEXT = "rate,kind\n7%,a\n57%,b\n"
AS_WORKBOOK = workbook([["rate", "kind"], [0.07, "a"], [0.57, "b"]])


@pytest.fixture
def client(api, viewer):
    return api(viewer)


def values(client, slug):
    return [value for sample in stored(client, slug) for value in sample["values"].values()]


@pytest.mark.parametrize(
    ("first", "later", "rates"),
    [(AS_TEXT, AS_WORKBOOK, [7, 57]), (AS_WORKBOOK, AS_TEXT, [0.07, 0.57])],
    ids=["csv", "xlsx"],
)
def test_one_sheet_of_percentages_gives_the_same_numbers_however_it_is_saved(client, first, later, rates):
    slug = import_file(client, first, label="kind")["dataset"]
    for content in (later, later, first):
        assert [row["nearest distance"] for row in classify_file(client, slug, content)[1]] == ["0", "0"]
        import_file(client, content, dataset=slug)
    assert values(client, slug) == rates * 4


@pytest.mark.parametrize(("first", "later"), [("5 kg", "500 g"), ("$5", "€5")])
def test_another_unit_is_refused_even_after_a_file_with_none(client, first, later):
    slug = import_file(client, f"x,kind\n{first},a\n", label="kind")["dataset"]
    import_file(client, "x,kind\n6,a\n", dataset=slug)
    assert (
        "earlier files had it in"
        in send_import(client, f"x,kind\n{later},a\n", dataset=slug)["error"]["message"]
    )
    assert values(client, slug) == [5, 6]
    assert import_file(client, f"x,kind\n{later},a\n", dataset=slug, mode="replace")["imported"] == 1


def test_a_decimal_mark_is_remembered_only_for_files_with_the_same_separator(client):
    slug = import_file(client, "x,kind\n1.5,a\n", label="kind")["dataset"]
    import_file(client, 'x,kind\n"1,234",a\n', dataset=slug)
    assert "option: decimal" in send_import(client, "x;kind\n1,234;a\n", dataset=slug)["error"]["message"]
    assert values(client, slug) == [1.5, 1234]


@pytest.mark.parametrize(
    "content",
    [
        'Films\n\n"the\ntitle",fights,kisses\n\n"A\r\nB",18,90\nC,100,5\n,,\n\nD,1,99\n\n',
        workbook([["title", "fights", "kisses"], [], ["A\nB", 18, 90], ["C", 100, 5], [], [], ["D", 1, 99]]),
    ],
    ids=["csv", "xlsx"],
)
def test_a_sheet_with_empty_rows_gives_the_download_of_a_clean_one(client, movies, content):
    result, rows = classify_file(client, "movies", content)
    assert [row["predicted label"] for row in rows] == ["Romance", "Action", "Romance"]
    assert (result["rows"], result["failed"]) == (3, 0)


def test_a_download_used_again_keeps_its_old_answers_apart(client, movies):
    result, _ = classify_file(client, "movies", "fights,kisses,genre\n18,90,Romance\n100,5,Action\n")
    download = fetch(client, result["download"])
    _, rows = classify_file(client, "movies", download.replace(b"18,90", b"99,1"))
    assert (rows[0]["earlier predicted label"], rows[0]["predicted label"]) == ("Romance", "Action")
    slug = import_file(client, download, label="genre")["dataset"]
    assert values(client, slug) == [18, 90, 100, 5]
