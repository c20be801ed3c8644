"""A tuned text dataset, from outside: corrections, and what its scores give away."""

import msgspec
import numpy as np
import pytest

from classifier.knn.ngrams import ngrams_of
from classifier.knn.score_definitions import BlockDefinition
from classifier.models import Dataset
from classifier.services.copying import start_copy
from tests.api.test_scores import Site
from tests.knn.quality.test_texts import topics

TEXTS, LABELS = topics(160)
TEXTS[:2] = [f"{text} Rumpelstiltskin" for text in TEXTS[:2]]
ITEMS = [{"message": text} for text in topics(8, seed=1)[0]]


@pytest.fixture
def site(api, owner, make_dataset):
    rows = [(text, f"topic {label}") for text, label in zip(TEXTS, LABELS, strict=True)]
    site = Site(api(owner), make_dataset({"message": "text"}, rows).slug)
    assert site.call("post", "tune/")["result"]["score_count"] == 4
    return site


def distances(site):
    return [[each["distance"] for each in answer["neighbours"]] for answer in site.answers(ITEMS, show=5)]


def test_a_near_copy_follows_a_relabelled_or_added_text_without_tuning_again(site):
    sample = site.call("get", "samples/?page_size=200")["results"][5]
    items = [{"message": f"Hello, {each['message']}!"} for each in (sample["values"], ITEMS[0])]
    assert [answer["label"] for answer in site.answers(items)] == [sample["label"], "topic 0"]
    site.call("patch", f"samples/{sample['id']}/", {"label": "corrected"})
    site.call("post", "samples/", [{"values": ITEMS[0], "label": "new"}])
    assert [answer["label"] for answer in site.answers(items)] == ["corrected", "new"]


def test_the_shown_scores_lose_the_words_of_deleted_samples(site):
    def shown_keys():
        (term,) = site.call("get", "scores/")["terms"]
        return set(msgspec.convert(term["block"], BlockDefinition).term(0, np.ones(4)).points.tolist())

    name = set(ngrams_of(["Rumpelstiltskin"]).keys.tolist()) - set(ngrams_of(TEXTS[2:]).keys.tolist())
    before = shown_keys()
    assert len(name & before) > 10
    for sample in site.call("get", "samples/?page_size=200")["results"]:
        if "Rumpel" in sample["values"]["message"]:
            site.call("delete", f"samples/{sample['id']}/")
    assert shown_keys() == before & set(ngrams_of(TEXTS[2:]).keys.tolist())


def test_a_copy_and_a_redone_tuning_answer_alike(site, owner):
    tuned = distances(site)
    copy = start_copy(user=owner, dataset=Dataset.objects.get(slug=site.slug)).dataset
    np.testing.assert_allclose(distances(Site(site.client, copy.slug)), tuned)
    site.call("post", "undo/")
    assert np.max(distances(site)) < 1.1 and not np.allclose(distances(site), tuned)
    site.call("post", "redo/")
    np.testing.assert_allclose(distances(site), tuned)
