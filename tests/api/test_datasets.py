import pytest
from drf_spectacular.drainage import GENERATOR_STATS

from classifier.models import Dataset, Sample
from classifier.services.work.housekeeping import tidy

DATASETS = "/api/v1/datasets/"
FRUIT = f"{DATASETS}fruit/"
NEW = {
    "name": "Wine Tasting",
    "features": [{"name": "acid"}, {"name": "cask", "kind": "nominal", "weight": 2}],
}


def test_a_new_dataset_is_private_with_default_settings(api, owner, outsider):
    response = api(owner).post(DATASETS, NEW)

    assert response.status_code == 201
    assert response.json() == {
        "slug": "wine-tasting",
        "name": "Wine Tasting",
        "description": "",
        "public": False,
        "label_name": "label",
        "label_kind": "category",
        "label_keep_case": False,
        "features": [
            {"name": "acid", "kind": "numeric", "weight": 1},
            {"name": "cask", "kind": "nominal", "weight": 2},
        ],
        "settings": {
            "k": 5,
            "metric": "euclidean",
            "scaling": "standard",
            "vote": "uniform",
            "balanced": False,
        },
        "revision": 1,
        "sample_count": 0,
        "labels": {},
        "extra_columns": [],
    }
    assert api(outsider).get(f"{DATASETS}wine-tasting/").status_code == 404
    assert api().post(DATASETS, NEW).status_code == 401


def test_slugs_are_made_unique_but_a_chosen_one_must_be_free(api, owner):
    client = api(owner)
    slugs = [client.post(DATASETS, NEW | {"name": name}).json()["slug"] for name in ("A b", "a B", "西瓜")]

    assert slugs == ["a-b", "a-b-2", "dataset"]
    assert client.post(DATASETS, NEW | {"slug": "a-b"}).status_code == 409
    assert Dataset.every.count() == 3


@pytest.mark.parametrize(
    "bad",
    [
        {"name": " "},
        {"slug": "a/b"},
        {"public": "yes"},
        {"features": []},
        {"features": [{"name": "acid"}, {"name": "acid "}]},
        {"features": [{"name": "acid", "kind": "colour"}]},
        {"features": [{"name": "acid", "weight": -1}]},
        {"colour": "red"},
    ],
)
def test_a_bad_definition_is_named_and_not_stored(api, owner, bad):
    response = api(owner).post(DATASETS, NEW | bad)

    assert (response.status_code, list(response.json()["error"]["fields"])) == (400, list(bad))
    assert not Dataset.every.exists()


def test_the_list_has_what_the_caller_may_see(api, movies, fruit, viewer, outsider):
    def slugs(user):
        return [each["slug"] for each in api(user).get(DATASETS).json()["results"]]

    assert (slugs(None), slugs(outsider), slugs(viewer)) == (["movies"], ["movies"], ["movies", "fruit"])


def test_a_patch_changes_only_the_keys_given(api, editor, fruit):
    before = api(editor).get(FRUIT).json()
    after = api(editor).patch(FRUIT, {"settings": {"vote": "distance"}}).json()

    assert after == before | {
        "settings": before["settings"] | {"vote": "distance"},
        "revision": before["revision"] + 1,
    }


def test_a_dataset_sent_back_unchanged_makes_no_revision(api, editor, fruit):
    before = api(editor).get(FRUIT).json()

    assert api(editor).patch(FRUIT, before).json() == before


def test_only_the_owner_publishes_and_a_refused_patch_changes_nothing(api, owner, editor, fruit):
    assert api(editor).patch(FRUIT, {"public": True, "name": "Mine"}).status_code == 403
    assert api(owner).patch(FRUIT, {"public": True}).json()["name"] == "Fruit"
    assert api().get(FRUIT).status_code == 200


def test_undo_never_publishes(api, owner, editor, fruit):
    api(owner).patch(FRUIT, {"public": True, "name": "Shown"})
    api(owner).patch(FRUIT, {"public": False})

    assert api(editor).post(f"{FRUIT}undo/").json()["summary"] == "Changed the name"
    assert api().get(FRUIT).status_code == 404


def test_features_of_a_filled_dataset_can_be_added_and_removed(api, editor, fruit):
    client = api(editor)
    client.patch(FRUIT, {"features": [{"name": "colour", "weight": 3}, {"name": "pips"}]})

    assert client.get(f"{FRUIT}samples/").json()["results"][0]["values"] == {"colour": "red", "pips": None}
    assert client.post(f"{FRUIT}classify/", {"values": ["blue", 2]}).json()["neighbours"][0]["distance"] == 3
    assert client.patch(FRUIT, {"features": [{"name": "colour", "kind": "numeric"}]}).status_code == 400


def test_deleting_frees_the_slug_and_erases_the_samples(api, owner, editor, fruit):
    assert api(editor).delete(FRUIT).status_code == 403
    assert api(owner).delete(FRUIT).status_code == 204
    assert api(owner).post(DATASETS, NEW | {"slug": "fruit"}).status_code == 201
    tidy()
    assert (Sample.every.count(), Dataset.every.count()) == (0, 1)


def test_a_copy_is_the_copiers_own_and_answers_alike(api, outsider, penguins):
    client = api(outsider)
    job = client.post(f"{DATASETS}penguins/copy/").json()
    original, copy = (f"{DATASETS}{slug}/" for slug in ("penguins", job["result"]["dataset"]))

    def samples(url):
        return [each | {"id": 0} for each in client.get(f"{url}samples/?page_size=1000").json()["results"]]

    assert samples(copy) == samples(original)
    assert client.get(copy).json()["labels"] == {"Adelie": 152, "Chinstrap": 68, "Gentoo": 124}
    assert (api().get(copy).status_code, client.delete(copy).status_code) == (404, 204)


def test_the_schema_is_made_without_warnings(api):
    GENERATOR_STATS.reset()
    schema = api().get("/api/v1/schema/?format=json").json()

    assert "/api/v1/datasets/{slug}/classify/" in schema["paths"]
    assert not GENERATOR_STATS


def test_the_docs_page_loads_nothing_from_elsewhere(client, db):
    page = client.get("/api/v1/docs/").content.decode()

    assert "swagger-ui-bundle.js" in page
    assert "//" not in page
