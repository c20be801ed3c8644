"""A tuned text dataset, from outside: corrections, and what its scores give away."""

import msgspec
import numpy as np
import pytest

from classifier.knn.ngrams import ngrams_of
from classifier.knn.score_definitions import BlockDefinition
from classifier.models import Dataset
from classifier.models.datasets import Formula
from classifier.services.access import OPERATOR
from classifier.services.copying import start_copy
from classifier.services.store.curation import delete_samples
from classifier.services.store.history import forget_undo
from classifier.services.store.schema import current_schema
from classifier.services.store.stored_scores import ScoreCodec
from classifier.services.work import housekeeping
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


def stored_keys(dataset):
    """Those of the scores in force, and of every tuning's."""
    stored = [*Formula.objects.values_list("scores"), *dataset.tunings.values_list("formulas")]
    lines = [line for (text,) in stored for line in text.split("\n") if line]
    return [set(term.points.tolist()) for line in lines for term in ScoreCodec(dataset).decode(line).terms]


def test_the_stored_scores_lose_the_words_of_deleted_samples_once_undo_has_expired(site, monkeypatch):
    monkeypatch.setattr(housekeeping, "_REST_A_SAMPLE", 0)
    dataset, left = Dataset.objects.get(slug=site.slug), set(ngrams_of(TEXTS[2:]).keys.tolist())
    before = stored_keys(dataset)
    assert sum(len(keys - left) > 10 for keys in before) > 1
    for sample in site.call("get", "samples/?page_size=200")["results"]:
        if "Rumpel" in sample["values"]["message"]:
            site.call("delete", f"samples/{sample['id']}/")
    housekeeping.tidy()
    assert stored_keys(dataset) == before

    items = [{"message": text} for text in TEXTS[2:6]]
    answers = site.answers(items, show=5)
    forget_undo(dataset)
    housekeeping.tidy()
    assert stored_keys(dataset) == [keys & left for keys in before]
    assert site.answers(items, show=5) == answers
    (term,) = current_schema(dataset.pk).scores.terms
    assert set(term.points.tolist()) == before[0] & left


def test_the_scores_still_serve_when_every_text_has_been_replaced(site, monkeypatch):
    monkeypatch.setattr(housekeeping, "_REST_A_SAMPLE", 0)
    dataset = Dataset.objects.get(slug=site.slug)
    delete_samples(
        user=OPERATOR, dataset=dataset, selection=list(dataset.samples.values_list("pk", flat=True))
    )
    site.call("post", "samples/", [{"values": {"message": "\N{SNOWMAN}"}, "label": "winter"}])
    forget_undo(dataset)
    housekeeping.tidy()
    assert stored_keys(dataset)[0] == set()
    assert site.answers(ITEMS[:1])[0]["label"] == "winter"


def test_a_copy_and_a_redone_tuning_answer_alike(site, owner):
    tuned = distances(site)
    copy = start_copy(user=owner, dataset=Dataset.objects.get(slug=site.slug)).dataset
    np.testing.assert_allclose(distances(Site(site.client, copy.slug)), tuned)
    site.call("post", "undo/")
    assert np.max(distances(site)) < 1.1 and not np.allclose(distances(site), tuned)
    site.call("post", "redo/")
    np.testing.assert_allclose(distances(site), tuned)
