import pytest

from classifier.models import Dataset


@pytest.mark.parametrize("numeric", ["grams\r\n\r\nwidth\r\n", "grams, width", "grams\twidth"])
def test_a_dataset_is_started_by_typing_its_features(client, owner, numeric):
    client.force_login(owner)
    page = client.post("/new/", {"name": "Fruit", "numeric": numeric, "nominal": "colour"}, follow=True)
    features = [(each.name, each.kind) for each in Dataset.objects.get(owner=owner).features.all()]
    assert features == [("grams", "numeric"), ("width", "numeric"), ("colour", "nominal")]
    assert "No samples yet" in page.text


@pytest.mark.parametrize(
    ("typed", "complaint"),
    [
        ({"name": "Fruit"}, "Name at least one feature"),
        ({"name": " ", "numeric": "grams"}, "must not be blank"),
        ({"name": "Fruit", "numeric": "grams", "nominal": "grams"}, "two features are named"),
        ({"name": "Fruit", "numeric": "gr\x00ams"}, "NUL"),
    ],
)
def test_a_bad_definition_stores_nothing(client, owner, typed, complaint):
    client.force_login(owner)
    assert complaint in client.post("/new/", typed).text
    assert not Dataset.every.exists()


def test_copying_takes_signing_in(client, movies, outsider):
    assert client.get("/datasets/movies/copy/").url == "/accounts/login/?next=/datasets/movies/copy/"
    client.force_login(outsider)
    page = client.post("/datasets/movies/copy/", {"name": "Mine"}, follow=True)
    assert "Your copy has 6 samples" in page.text
    assert Dataset.objects.get(slug="mine").owner == outsider
