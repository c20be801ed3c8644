"""The import options `group` and `time`."""

import pytest

from classifier.models import Dataset
from classifier.services.quality.split_choice import KEY, NAME, SplitColumns, chosen_columns
from tests.tables.doors import fetch, import_file, send_import, stored

VISITS = "who,ward,week,dose,kind\n" + "".join(
    f"P{n},{'NSE'[n % 3]},{n * 5 % 7},{n * 37 % 11}.5,{'ab'[n * n % 7 % 2]}\n" for n in range(12)
)


@pytest.fixture
def client(api, owner):
    return api(owner)


def chosen(slug):
    return chosen_columns(Dataset.objects.get(slug=slug))


@pytest.mark.parametrize(
    ("options", "roles", "split"),
    [
        ({"group": "ward", "time": "#3"}, {"ward": "extra", "week": "numeric"}, ("ward", "week")),
        ({"group": "Ward", "nominal": "ward"}, {"ward": "nominal"}, ("ward", None)),
        ({"time": "week", "ignore": "week", "group": "none"}, {"week": "extra"}, ("", "week")),
        ({"group": "who", "name_column": "who", "time": "auto"}, {"who": "name"}, (NAME, None)),
        ({"group": "who", "key": "who"}, {"who": "key"}, (KEY, None)),
        ({"group": "ward", "key": ["who", "ward"]}, {"ward": "key"}, ("ward", None)),
    ],
)
def test_the_columns_are_stored_and_chosen(client, options, roles, split):
    result = import_file(client, VISITS, label="kind", **options)
    assert roles.items() <= {column["name"]: column["role"] for column in result["columns"]}.items()
    assert chosen(result["dataset"]) == SplitColumns(*split)


@pytest.mark.parametrize("column", ["kind", "absent"])
def test_the_label_or_an_unknown_column_is_refused(client, column):
    assert list(send_import(client, VISITS, label="kind", group=column)["error"]["fields"]) == ["group"]


def test_a_later_file_keeps_the_choice_or_clears_it_in_a_step_to_undo(client):
    slug = import_file(client, VISITS, label="kind", key="who", group="ward")["dataset"]
    import_file(client, VISITS, dataset=slug)
    assert chosen(slug) == SplitColumns("ward")
    assert import_file(client, VISITS, dataset=slug, group="auto")["undoable"]
    assert chosen(slug) == SplitColumns()
    client.post(f"/api/v1/datasets/{slug}/undo/")
    assert chosen(slug) == SplitColumns("ward")


def test_an_export_and_a_copy_carry_the_choice_and_the_keeping_of_case(client):
    codes = (
        VISITS.replace(",N,", ",hId,")
        .replace(",S,", ",hid,")
        .replace(",a\n", ",hOd\n")
        .replace(",b\n", ",hod\n")
    )
    slug = import_file(client, codes, label="kind", name_column="who", group="who", time="week")["dataset"]
    exported = import_file(client, fetch(client, f"/api/v1/datasets/{slug}/export/?type=xlsx"))["dataset"]
    copy = client.post(f"/api/v1/datasets/{slug}/copy/", {}).json()["result"]["dataset"]
    for other in (exported, copy):
        assert chosen(other) == SplitColumns(NAME, "week")
        assert stored(client, other) == stored(client, slug)
    assert {each["values"]["ward"] for each in stored(client, exported)} == {"hId", "hid", "E"}
    assert {each["label"] for each in stored(client, exported)} == {"hOd", "hod"}
