import pytest

FRUIT = "/api/v1/datasets/fruit/"
SAMPLES = f"{FRUIT}samples/"
PLUM = {"name": "Victoria", "label": "plum", "values": {"grams": 40.5, "colour": "purple"}}


@pytest.fixture
def client(api, editor, fruit):
    return api(editor)


def test_one_sample_or_a_list_comes_back_in_the_same_shape(client):
    one = client.post(SAMPLES, PLUM | {"extra": {"tree": 12, "picked": "2026-09-01"}})
    many = client.post(SAMPLES, [PLUM, PLUM])

    assert one.status_code == many.status_code == 201
    assert one.json() == PLUM | {
        "id": one.json()["id"],
        "key": None,
        "extra": {"tree": "12", "picked": "2026-09-01"},
    }
    assert [each["name"] for each in many.json()] == ["Victoria"] * 2
    assert client.get(f"{SAMPLES}{one.json()['id']}/").json() == one.json()
    assert client.get(FRUIT).json()["labels"] == {"apple": 2, "banana": 2, "plum": 3}


def test_a_list_is_all_or_nothing(client):
    response = client.post(SAMPLES, [PLUM, PLUM | {"label": "?"}])

    assert response.json()["error"]["message"] == "Sample 2: label: a sample needs a label"
    assert client.get(FRUIT).json()["sample_count"] == 4


def test_the_first_spelling_stored_is_shown(client):
    stored = client.post(
        SAMPLES, [{"label": label, "values": [1, " RED"]} for label in ("APPLE", 3, "3", 3.0, "03")]
    )

    assert [each["label"] for each in stored.json()] == ["apple", "3", "3", "3", "03"]
    assert stored.json()[0]["values"]["colour"] == "red"


def test_a_resent_key_updates_its_sample(client):
    first = client.post(SAMPLES, PLUM | {"key": "p1", "extra": {"tree": "12"}}).json()
    revision = client.get(FRUIT).json()["revision"]
    client.post(SAMPLES, PLUM | {"key": "p1"})
    assert client.get(FRUIT).json()["revision"] == revision

    second = client.post(SAMPLES, {"key": "p1", "label": "damson", "values": {"grams": 20}}).json()

    assert second == first | {"label": "damson", "values": {"grams": 20, "colour": None}}
    assert client.get(FRUIT).json()["labels"] == {"apple": 2, "banana": 2, "damson": 1}


def test_a_key_belongs_to_one_sample(client):
    _, other = client.post(SAMPLES, [PLUM | {"key": "p1"}, PLUM | {"key": "p2"}]).json()

    assert client.patch(f"{SAMPLES}{other['id']}/", {"key": "p1"}).status_code == 409
    assert client.post(SAMPLES, [PLUM | {"key": "p3"}] * 2).status_code == 400


def test_a_patch_changes_only_the_values_given(client):
    plum = client.post(SAMPLES, PLUM).json()
    patched = client.patch(f"{SAMPLES}{plum['id']}/", {"values": {"grams": None}}).json()

    assert patched == plum | {"values": {"grams": None, "colour": "purple"}}


def test_ids_are_never_reused(client):
    deleted = client.post(SAMPLES, PLUM).json()["id"]
    assert client.delete(f"{SAMPLES}{deleted}/").status_code == 204
    undone = client.post(SAMPLES, PLUM).json()["id"]
    client.post(f"{FRUIT}undo/")

    assert deleted < undone < client.post(SAMPLES, PLUM).json()["id"]
    assert (
        client.get(f"{SAMPLES}{deleted}/").status_code
        == client.delete(f"{SAMPLES}{undone}/").status_code
        == 404
    )


def test_a_sample_is_reached_only_through_its_own_dataset(client, movies):
    url = f"{SAMPLES}{movies.samples.first().pk}/"

    assert [
        client.get(url).status_code,
        client.patch(url, {}).status_code,
        client.delete(url).status_code,
    ] == [404] * 3


def test_pages_follow_one_another(api, penguins):
    url, names = "/api/v1/datasets/penguins/samples/?label=gentoo&page_size=50", []
    while url:
        page = api().get(url).json()
        url, names = page["next"], names + [each["name"] for each in page["results"]]

    assert names == [f"Penguin {number}" for number in range(153, 277)]


@pytest.mark.parametrize(("search", "count"), [("VICT", 1), ("BAN", 2), ("ÉTÉ (", 1), ("%", 0), ("_", 0)])
def test_search_looks_in_names_and_labels(client, search, count):
    client.post(SAMPLES, PLUM | {"name": "Victoria d'été (1)"})

    assert len(client.get(SAMPLES, {"search": search}).json()["results"]) == count
