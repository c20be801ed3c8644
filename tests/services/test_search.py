import pytest

from classifier.errors import BadInput
from classifier.services.store import search
from classifier.services.store.browsing import find_samples
from classifier.services.store.samples import add_samples
from classifier.services.store.schema import current_schema

SAMPLES = [
    {"name": "Old Oak", "key": "P-17", "label": "tree", "values": [1, "male", "North Ridge"]},
    {"key": "P-18", "label": "tree", "values": [0, "female", "Île Verte"], "extra": {"note": "50% dead"}},
    {"label": "shrub", "values": [1, "female", "North Ridge"], "extra": {"note": 'a "tall"\none, c:\\x'}},
    {"name": "Ölbaum [x]*", "label": "shrub", "values": [0, None, None], "extra": {"place": "ΟΔΟΣ 5"}},
    {"label": "shrub", "values": [0, None, None]},
]


@pytest.fixture
def plants(make_dataset, owner):
    make_dataset({"site": "nominal"}, [("North Ridge", "tree")])
    dataset = make_dataset({"height": "numeric", "sex": "nominal", "site": "nominal"})
    return dataset, [each.id for each in add_samples(user=owner, dataset=dataset, samples=SAMPLES)]


def found(dataset, words, **options):
    return [each.pk for each in find_samples(current_schema(dataset.pk), search=words, **options)]


def test_words_are_found_in_any_order_and_any_column(plants):
    dataset, ids = plants
    expected = {
        "oak OLD": [0],
        "p-1": [0, 1],
        "ridge shrub": [2],
        "north": [0, 2],
        "male": [0],
        "fem": [1, 2],
        "île DEAD": [1],
        "oak dead": [],
        "%": [1],
        "_": [],
        '"tall"': [2],
        "c:\\x": [2],
        "ÖLBAUM": [3],
        "öl*": [],
        "ö.": [],
        "οδος": [3],
        "[x]*": [3],
        "sample": [2, 4],
        # The stored JSON has these, but no cell does.
        "note": [],
        "none": [],
        "{": [],
    }
    assert {words: [ids.index(pk) for pk in found(dataset, words)] for words in expected} == expected
    assert found(dataset, "north", label="tree") == ids[:1]


def test_a_sample_is_found_by_the_title_that_the_site_gives_it(plants, owner):
    dataset, ids = plants
    mention = {"label": "tree", "values": [0, None, None], "extra": {"note": f"near {ids[4]}"}}
    add_samples(user=owner, dataset=dataset, samples=[mention])
    assert found(dataset, f"Sample {ids[4]}") == found(dataset, f"{ids[4]} sample") == ids[4:]
    assert found(dataset, f"Sample {ids[0]}") == found(dataset, f"Sample {'9' * 30}") == []


def test_a_word_may_match_a_value_of_each_of_many_features(make_dataset, monkeypatch):
    rows = [(*["yes"] * 1100, "a"), (*["no"] * 1099, "yes", "a"), (*["no"] * 1100, "a")]
    dataset = make_dataset({f"q{n}": "nominal" for n in range(1100)}, rows)
    assert len(found(dataset, "yes")) == 2
    monkeypatch.setattr(search, "MOST_NOMINAL_VALUES", 1000)
    with pytest.raises(BadInput, match="too many"):
        found(dataset, "yes")


def test_the_site_the_admin_and_the_api_find_the_same(plants, client, api, owner):
    dataset, ids = plants
    client.force_login(owner)
    site = client.get(f"/datasets/{dataset.slug}/samples/", {"q": "ridge female"}).context["rows"]
    admin = client.get("/admin/classifier/sample/", {"q": "ridge female"}).context["cl"].result_list
    listed = api(owner).get(f"/api/v1/datasets/{dataset.slug}/samples/", {"search": "ridge female"}).json()
    assert [each.id for each in site] == [each.pk for each in admin] == [ids[2]]
    assert [each["id"] for each in listed["results"]] == [ids[2]]
