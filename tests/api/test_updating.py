"""Later files that update the samples which earlier ones stored."""

import pytest

from classifier.models import Dataset, Sample
from tests.tables.doors import classify_file, fetch, import_file, send_import, stored
from tests.tables.reading import workbook


def month(count, *, heavier=(), heading="id,grams,colour,fruit", start=0):
    colours = ("red", "green", "red")
    rows = [
        f"{1000 + n},{n * 37 % 101 + 0.5 + (n in heavier)},{colours[n % 3]},{'ab'[n * n % 7 % 2]}\n"
        for n in range(start, count)
    ]
    return f"{heading}\n{''.join(rows)}"


def counts(result):
    assert result["updated"] == result["changed"] + result["unchanged"]
    return result["imported"], result["changed"], result["unchanged"]


def said(result):
    return " ".join(result["messages"])


@pytest.fixture
def client(api, owner):
    return api(owner)


@pytest.fixture
def unkeyed(client):
    return import_file(client, month(60), label="fruit")["dataset"]


@pytest.fixture
def keyed(client):
    return import_file(client, month(60), label="fruit", key="id")["dataset"]


def test_a_stored_extra_column_can_be_made_the_key_later(client, unkeyed):
    before, later = stored(client, unkeyed), month(70, heavier=range(20, 25), start=10)
    for dry_run in (True, False):
        assert counts(import_file(client, later, dataset=unkeyed, key="id", dry_run=dry_run)) == (10, 5, 45)
    samples = stored(client, unkeyed)
    assert [(each["key"], each["extra"]) for each in samples] == [
        (str(n), {"id": str(n)}) for n in range(1000, 1070)
    ]

    assert client.post(f"/api/v1/datasets/{unkeyed}/undo/").status_code == 200
    assert stored(client, unkeyed) == before


def test_that_key_then_serves_later_files_and_exports(client, unkeyed):
    import_file(client, month(70, start=50), dataset=unkeyed, key="id")
    for content in (month(70), fetch(client, f"/api/v1/datasets/{unkeyed}/export/"), month(70)):
        assert counts(import_file(client, content, dataset=unkeyed)) == (0, 0, 70)


@pytest.mark.parametrize(
    ("first", "key"),
    [
        ({"name_column": "who", "extra": "visit"}, ["who", "visit"]),
        ({"extra": "who", "numeric": "visit"}, ["who", "visit"]),
        ({"nominal": "who", "key": "visit"}, ["who", "visit"]),
        ({"key": "visit", "extra": "who"}, ["who"]),
    ],
)
def test_a_new_key_is_found_wherever_its_columns_were_stored(client, first, key):
    content = "who,visit,x,kind\nA|1,1,2.5,a\nB,2,7.5,b\nC,3,4.5,b\n"
    slug = import_file(client, content, label="kind", **first)["dataset"]
    later = content.replace("C,3,4.5,b", "D,4,1.5,a").replace("7.5", "8.5")
    assert counts(import_file(client, later, dataset=slug, key=key)) == (1, 1, 1)
    assert counts(import_file(client, content, dataset=slug)) == (0, 1, 2)


def test_a_key_that_gives_way_to_another_is_kept_as_an_extra(client):
    slug = import_file(
        client, "old,new,x,kind\n7,A,2.5,a\n9,B,1.5,b\n", label="kind", key="old", extra="new"
    )["dataset"]
    import_file(client, "new,x\nA,3\n", dataset=slug, key="new")
    assert [(each["key"], each["extra"]["old"]) for each in stored(client, slug)] == [("A", "7"), ("B", "9")]


def test_a_column_that_stored_samples_share_cannot_become_the_key(client, unkeyed):
    import_file(client, month(3), dataset=unkeyed)
    error = send_import(client, month(70), dataset=unkeyed, key="id")["error"]
    assert "2 stored samples share “1000”" in error["message"]
    assert Sample.objects.count() == 63


def test_repeated_ids_are_pointed_out_but_never_taken_for_a_key(client, unkeyed):
    fresh = import_file(client, month(70, start=60), dataset=unkeyed, dry_run=True)
    assert fresh["repeated_ids"] is None
    result = import_file(client, month(70), dataset=unkeyed)
    assert (counts(result), result["repeated_ids"]) == (
        (70, 0, 0),
        {"column": "id", "position": 1, "rows": 60},
    )
    assert "In 60 rows, “id” is that of a stored sample" in said(result)


def test_repeated_ids_are_counted_among_all_the_samples(client):
    def rows(ids):
        return "id,x,kind\n" + "".join(f"s{each},{each % 7}.5,{'ab'[each % 2]}\n" for each in ids)

    slug = import_file(client, rows(range(4500)), label="kind")["dataset"]
    result = import_file(client, rows(range(0, 5000, 2)), dataset=slug, dry_run=True)
    assert result["repeated_ids"]["rows"] == 2250


def test_a_column_that_recurs_among_the_samples_is_no_id(client):
    slug = import_file(client, "site,x,kind\nN,2,a\nN,7,b\nS,4,b\n", label="kind", extra="site")["dataset"]
    assert import_file(client, "site,x,kind\nN,3,a\n", dataset=slug)["repeated_ids"] is None


def test_changed_and_unchanged_rows_are_counted_apart(client, keyed):
    later = (
        month(62, heavier=range(3))
        .replace("1007,57.5,green", "1007,57.5,blue")
        .replace("1008,94.5,red,b", "1008,94.5,red,c")
    )
    for dry_run in (True, False):
        assert counts(import_file(client, later, dataset=keyed, dry_run=dry_run)) == (2, 5, 55)
    summary = Dataset.objects.get().changes.latest("revision").summary
    assert summary == "Imported 2 samples and changed 5 samples from “table.csv”"


def test_a_file_that_changes_nothing_leaves_no_step_to_undo(client, keyed):
    features = [{"name": name} for name in ("grams", "colour", "added")]
    revision = client.patch(f"/api/v1/datasets/{keyed}/", {"features": features}).json()["revision"]
    with_blanks = (
        month(60, heading="id,grams,colour,fruit,added").replace("a\n", "a,\n").replace("b\n", "b,\n")
    )
    for content in (month(60), with_blanks):
        result = import_file(client, content, dataset=keyed)
        assert (counts(result), result["undoable"]) == ((0, 0, 60), False)
    assert Dataset.objects.get().revision == revision


@pytest.mark.parametrize(
    ("content", "change"),
    [
        ("id,grams\n1001,5\n", {"values": {"grams": 5, "colour": "green"}}),
        ("colour,id\nblue,1001\n", {"values": {"grams": 37.5, "colour": "blue"}}),
        ("id,fruit\n1001,plum\n", {"label": "plum"}),
        ("id,note\n1001,bruised\n", {"extra": {"note": "bruised"}}),
    ],
)
def test_the_key_and_one_column_update_that_column(client, keyed, content, change):
    expected = stored(client, keyed)
    expected[1] |= change
    for dry_run in (True, False):
        assert counts(import_file(client, content, dataset=keyed, dry_run=dry_run)) == (0, 1, 0)
    assert stored(client, keyed) == expected
    assert sum(client.get(f"/api/v1/datasets/{keyed}/").json()["labels"].values()) == 60
    assert counts(import_file(client, month(60), dataset=keyed))[0] == 0


@pytest.mark.parametrize("column", ["grams", "fruit"])
def test_such_a_file_cannot_add_or_replace_samples(client, keyed, column):
    content = f"id,{column}\n1001,5\n77,6\n,7\n"
    assert (
        "Line 3, column “id”: “77” is no sample's key"
        in send_import(client, content, dataset=keyed)["error"]["message"]
    )
    assert send_import(client, content, dataset=keyed, mode="replace")["state"] == "failed"
    result = import_file(client, content, dataset=keyed, skip_bad_rows=True)
    assert (counts(result), result["skipped"], Sample.objects.count()) == ((0, 1, 0), 2, 60)


def test_a_renamed_column_is_matched_to_its_feature_and_remembered(client, keyed):
    renamed = month(60, heavier=[4], heading="id,mass=g,colour,fruit")
    assert not classify_file(client, keyed, renamed, match="mass=g=Grams")[0]["failed"]
    assert counts(import_file(client, renamed, dataset=keyed, match="mass=g=grams")) == (0, 1, 59)
    assert counts(import_file(client, renamed, dataset=keyed)) == (0, 0, 60)
    assert stored(client, keyed)[4]["extra"] == {}


@pytest.mark.parametrize(
    "match",
    [["grams"], ["grams=size"], ["size=grams"], ["id=grams", "colour=grams"], ["id=grams", "id=colour"]],
)
def test_a_match_that_cannot_hold_is_refused(client, keyed, match):
    assert list(send_import(client, month(3), dataset=keyed, match=match)["error"]["fields"]) == ["match"]


PADDED, BARE = "id,x,kind\n0001,2.5,a\n0020,7.5,b\n", "id,x,kind\n1,2.5,a\n20,7.5,b\n"
NUMBERS = workbook([["id", "x", "kind"], [1, 2.5, "a"], [20, 7.5, "b"]])


@pytest.mark.parametrize(
    ("first", "later", "added"),
    [(PADDED, NUMBERS, 0), (NUMBERS, PADDED, 0), (PADDED, BARE, 2)],
    ids=["to xlsx", "from xlsx", "csv"],
)
def test_keys_that_a_workbook_stripped_of_their_zeros_still_match(client, first, later, added):
    slug = import_file(client, first, label="kind", key="id")["dataset"]
    result = import_file(client, later, dataset=slug)
    assert counts(result) == (added, 0, 2 - added)
    assert "only by leading zeros" in said(result)


def test_a_heading_that_was_numbered_for_its_case_still_finds_its_feature(client, make_dataset):
    slug = make_dataset({"Sc.Maxis": "numeric", "Sc.maxis (2)": "numeric"}).slug
    import_file(client, "Sc.Maxis,Sc.maxis,label\n1,2,a\n", dataset=slug)
    assert stored(client, slug)[0]["values"] == {"Sc.Maxis": 1, "Sc.maxis (2)": 2}


def test_a_keyed_sample_is_updated_though_others_without_a_key_repeat_its_id(client, unkeyed):
    import_file(client, month(60), dataset=unkeyed, key="id")
    copy = {"values": [1, "red"], "label": "a", "extra": {"id": "1000"}}
    client.post(f"/api/v1/datasets/{unkeyed}/samples/", [copy, copy])
    assert counts(import_file(client, month(60, heavier=[0]), dataset=unkeyed)) == (0, 1, 59)
