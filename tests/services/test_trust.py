from classifier.services.quality.evaluation import evaluate_dataset
from tests.quality_datasets import lopsided


def test_the_page_has_plausible_labels_as_soon_as_the_api_does(api, client, owner, make_dataset):
    dataset = lopsided(make_dataset)
    item = {feature.name: 1 for feature in dataset.features.all()}
    client.force_login(owner)

    def on_page():
        return client.get(dataset.get_absolute_url(), item).context["result"].answer.plausible_labels

    assert on_page() is None
    evaluate_dataset(dataset, lambda share: None)
    answer = api(owner).post(f"/api/v1/datasets/{dataset.slug}/classify/", {"values": item}).json()
    assert answer["plausible_labels"]
    assert on_page() == answer["plausible_labels"]
