"""Dates, texts, vectors and number labels on their way from files into datasets, and back."""

import pytest

from tests.tables.doors import classify_file, fetch, import_file, send, send_import, stored

HEADER = "sold,area,listing,shape,price\n"
SALES = HEADER + (
    '13/01/2024,50,a small flat near the old station,"[1, 0.5]","$210,000"\n'
    '01/02/2024 09:30,85,"two floors,\nand a garden with apple trees","[0.25, 2]","$340,500"\n'
    '2024-03-05T10:00:00+01:00,62,,"[3, 1]","$255,000"\n'
    ',120,=a farm with barn and some fields,,"$499,999"\n'
    '20/04/2024,44,one room above a busy bakery,"[-1, 1]","$150,250"\n'
    '21/05/2024,71,needs a new roof before winter,"[2, 7]","$199,000"\n'
)


@pytest.fixture
def client(api, owner):
    return api(owner)


@pytest.fixture
def sales(client):
    return import_file(client, SALES, label="price")["dataset"]


def features(client, slug):
    return {each["name"]: each for each in client.get(f"/api/v1/datasets/{slug}/").json()["features"]}


def days(client, slug):
    return [sample["values"]["day"] for sample in stored(client, slug)]


def test_every_kind_by_default(client):
    result = import_file(client, SALES, label="price")
    assert result["label_kind"] == "number"
    assert any("a number will be predicted" in message for message in result["messages"])
    found = features(client, result["dataset"]).values()
    assert [(each["kind"], each["weight"]) for each in found] == [
        ("date", 1), ("numeric", 1), ("text", 0), ("vector", 1),
    ]  # fmt: skip
    second = stored(client, result["dataset"])[1]
    assert second["label"] == 340_500
    assert list(second["values"].values()) == [
        "2024-02-01T09:30:00", 85, "two floors,\nand a garden with apple trees", [0.25, 2],
    ]  # fmt: skip


@pytest.mark.parametrize("type", ["csv", "xlsx", "parquet"])
def test_an_export_imports_as_the_same_samples(client, sales, type):
    before, content = stored(client, sales), fetch(client, f"/api/v1/datasets/{sales}/export/?type={type}")
    if type != "csv":
        copy = import_file(client, content)
        assert (copy["restored"], stored(client, copy["dataset"])) == (True, before)
        assert [each | {"id": 0} for each in features(client, copy["dataset"]).values()] == [
            each | {"id": 0} for each in features(client, sales).values()
        ]
    import_file(client, content, dataset=sales, mode="replace")
    assert stored(client, sales) == before


def test_a_later_file_follows_the_dataset(client, sales):
    import_file(client, HEADER + '03/04/2024,9,shed,"[1, 1]",3\n', dataset=sales)
    last = stored(client, sales)[-1]
    assert (last["label"], last["values"]["sold"], last["values"]["listing"]) == (3, "2024-04-03", "shed")
    for row, options, problem in [
        (",9,,,cheap", {}, "“cheap” is not a finite number"),
        (",9,,,3 €", {}, "earlier files had it in “$”"),
        (',9,,"[1, 2, 3]",3', {}, "has 3 numbers, but needs 2"),
        (",9,,,3", {"label_kind": "category"}, "a file cannot change that"),
    ]:
        assert problem in send_import(client, HEADER + row, dataset=sales, **options)["error"]["message"]


def test_the_order_is_asked_for_and_remembered(client):
    content = "day,kind\n01/02/2024,a\n03/04/2024,b\n"
    assert list(send_import(client, content, label="kind")["error"]["fields"]) == ["date_order"]
    slug = import_file(client, content, label="kind", date_order="mdy")["dataset"]
    import_file(client, "day,kind\n05/06/2024,c\n", dataset=slug)
    assert days(client, slug) == ["2024-01-02", "2024-03-04", "2024-05-06"]
    item = {"values": {"day": "03/05/2024"}, "k": 1}
    assert client.post(f"/api/v1/datasets/{slug}/classify/", item, format="json").json()["label"] == "b"
    _, rows = classify_file(client, slug, "day\n03/05/2024\n")
    assert rows[0]["predicted label"] == "b"


def test_an_order_that_a_later_file_proves_is_remembered(client):
    slug = import_file(client, "day,kind\n2024-01-02,a\n2024-01-03,b\n", label="kind")["dataset"]
    assert send_import(client, "day,kind\n05/06/2024,c\n", dataset=slug)["state"] == "failed"
    import_file(client, "day,kind\n25/06/2024,c\n", dataset=slug)
    import_file(client, "day,kind\n05/06/2024,c\n", dataset=slug)
    assert days(client, slug)[2:] == ["2024-06-25", "2024-06-05"]


def test_a_file_that_contradicts_the_order_is_refused_whole(client):
    slug = import_file(client, "day,kind\n13/02/2024,a\n14/02/2024,b\n", label="kind")["dataset"]
    other = "day,kind\n02/15/2024,a\n03/01/2024,b\n"
    for job in (
        send_import(client, other, dataset=slug, skip_bad_rows=True),
        send(client, f"datasets/{slug}/classify-file/", other),
    ):
        assert "“02/15/2024” has the month first, but earlier dates had the day" in job["error"]["message"]
    import_file(client, other, dataset=slug, date_order="mdy")
    assert days(client, slug)[2:] == ["2024-02-15", "2024-03-01"]
    assert features(client, slug)["day"]["options"]["order"] == "dmy"
    import_file(client, other, dataset=slug, date_order="mdy", mode="replace")
    assert features(client, slug)["day"]["options"]["order"] == "mdy"


def test_a_date_that_is_the_key_is_found_in_any_spelling(client):
    slug = import_file(client, "day,kind\n13/02/2024,a\n14/02/2024,b\n", label="kind")["dataset"]
    assert import_file(client, "day,kind\n14 Feb 2024,c\n", dataset=slug, key="day")["changed"] == 1
    assert [sample["label"] for sample in stored(client, slug)] == ["a", "c"]


def test_a_file_gives_a_vector_its_length(client, make_dataset):
    slug = make_dataset({"x": "numeric", "shape": "vector"}).slug
    import_file(client, "id,x,shape,label\np,1,,a\n", dataset=slug, key="id")
    content = 'id,x,shape,label\np,1,"[1, 2, 3]",a\nq,2,"[3, 2, 1]",b\n'
    for dry_run in (True, False):
        result = import_file(client, content, dataset=slug, dry_run=dry_run)
        assert (result["imported"], result["changed"]) == (1, 1)
    assert [sample["values"]["shape"] for sample in stored(client, slug)] == [[1, 2, 3], [3, 2, 1]]
