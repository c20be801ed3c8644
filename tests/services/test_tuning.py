import io
import json
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.utils import timezone

from classifier.models import Dataset, Evaluation, Job
from classifier.services.copying import start_copy
from classifier.services.quality import evaluation
from classifier.services.quality.evaluation import refresh_stale, start_evaluation
from classifier.services.quality.tuning import start_tuning, tune_after_import
from classifier.services.store.datasets import update_dataset
from classifier.services.store.samples import add_samples
from tests.knn.quality.tables import blobs
from tests.quality_datasets import lopsided, noisy


def weights_of(dataset):
    return {feature.name: feature.weight for feature in dataset.features.all()}


def reweigh(user, dataset, weights):
    features = [{"name": name, "kind": "numeric", "weight": weight} for name, weight in weights.items()]
    update_dataset(user=user, dataset=dataset, data={"features": features})


def let_time_pass(dataset):
    long_ago = timezone.now() - timedelta(hours=1)
    dataset.changes.update(time=long_ago)
    Evaluation.objects.update(rests_until=long_ago)


def test_settings_changed_during_tuning_stand(owner, make_dataset):
    dataset = noisy(make_dataset)

    def meddle(share):
        update_dataset(user=owner, dataset=Dataset.objects.get(), data={"settings": {"k": 77}})

    assert tune_after_import(user=owner, dataset=dataset, progress=meddle) is None
    assert Dataset.objects.get().k == 77
    assert set(weights_of(dataset).values()) == {1}


def test_a_users_zero_is_kept_but_tunings_own_is_reconsidered(owner, make_dataset):
    dataset = noisy(make_dataset)
    start_tuning(user=owner, dataset=dataset)
    dropped = [name for name, weight in weights_of(dataset).items() if not weight]
    reweigh(owner, dataset, weights_of(dataset) | {"f0": 0})
    for _ in range(2):
        start_tuning(user=owner, dataset=dataset)
        assert weights_of(dataset)["f0"] == 0
    assert any(weights_of(dataset)[name] for name in dropped)


def test_evaluation_follows_features_added_and_removed_after_tuning(owner, make_dataset):
    dataset = noisy(make_dataset)
    start_tuning(user=owner, dataset=dataset)
    weights = weights_of(dataset)
    reweigh(owner, dataset, {"f0": weights["f0"], "f1": weights["f1"], "new": 1})
    result = start_evaluation(user=owner, dataset=dataset).result
    assert result["accuracy"] > 0.9
    assert {each["name"] for each in result["features"]} == {"f0", "f1", "new"}


def test_a_copy_of_a_tuned_dataset_owns_up_to_its_flattered_figure(owner, make_dataset):
    dataset = noisy(make_dataset)
    start_tuning(user=owner, dataset=dataset)
    copy = start_copy(user=owner, dataset=Dataset.objects.get()).dataset
    caveats = start_evaluation(user=owner, dataset=copy).result["caveats"]
    assert [caveat["code"] for caveat in caveats] == ["tuned_elsewhere"]


def test_refreshing_waits_for_a_pause_and_does_not_pile_up(owner, fruit):
    refresh_stale()
    assert not Job.objects.exists()
    for grams in (1, 2, 3):
        add_samples(user=owner, dataset=fruit, samples=[{"values": [grams, "red"], "label": "cherry"}])
        let_time_pass(fruit)
        refresh_stale()
        refresh_stale()
        assert Evaluation.objects.get().revision == fruit.revision
    assert Job.objects.count() == 1


@pytest.mark.parametrize("kind", ["evaluate", "tune", "import"])
def test_refreshing_leaves_it_to_a_job_that_is_under_way(owner, fruit, kind):
    let_time_pass(fruit)
    Job.objects.create(kind=kind, user=owner, dataset=fruit)
    refresh_stale()
    assert not Evaluation.objects.exists()


def test_a_failed_refresh_is_not_repeated(fruit, monkeypatch):
    attempts = []
    monkeypatch.setattr(evaluation, "assess", lambda *args, **options: attempts.append(1) or 1 / 0)
    let_time_pass(fruit)
    refresh_stale()
    refresh_stale()
    assert (len(attempts), Job.objects.get().state) == (1, "failed")


def test_a_slow_evaluation_does_not_replace_a_newer_one(owner, fruit):
    def overtake(share):
        if not Evaluation.objects.exists():
            add_samples(user=owner, dataset=fruit, samples=[{"values": [5, "red"], "label": "cherry"}])
            evaluation.evaluate_dataset(fruit, lambda share: None)

    assert evaluation.evaluate_dataset(Dataset.objects.get(), overtake).revision == fruit.revision - 1
    assert Evaluation.objects.get().revision == fruit.revision


def test_the_commands(make_dataset):
    slug, text, data = noisy(make_dataset).slug, io.StringIO(), io.StringIO()
    call_command("tune", slug, stdout=text)
    call_command("evaluate", slug, "--json", stdout=data)
    assert text.getvalue().startswith("Tuning chose k = ")
    assert f"Accuracy: {json.loads(data.getvalue())['accuracy']:.1%}" in text.getvalue()


@pytest.mark.parametrize("seed", range(6))
def test_tuning_never_leaves_a_lower_figure_and_says_what_it_did(owner, make_dataset, seed):
    values, labels = blobs([40, 40], apart=1.5, seed=seed)
    rows = [(*row, f"class {label}") for row, label in zip(values.tolist(), labels, strict=True)]
    dataset = make_dataset({"x": "numeric", "y": "numeric"}, rows, settings={"k": 15})
    before = start_evaluation(user=owner, dataset=dataset).result
    result = start_tuning(user=owner, dataset=dataset).result
    assert result["before"] == pytest.approx(before["accuracy"])
    assert result["accuracy"] == pytest.approx(max(result["before"], result["after"]))
    assert (
        result["applied"]
        == (result["revision"] > before["revision"])
        == (result["accuracy"] > before["accuracy"])
    )
    assert result["message"].startswith("Tuning chose" if result["applied"] else "Tuning could not beat")


def test_a_balanced_tuning_is_judged_by_balanced_accuracy(make_dataset):
    slug, plain, balanced = lopsided(make_dataset).slug, io.StringIO(), io.StringIO()
    call_command("evaluate", slug, stdout=plain)
    assert "Most samples of “ill” are missed" in plain.getvalue()
    assert "“ill”, ranked by its share of the vote: AUC 0." in plain.getvalue()
    call_command("tune", slug, "--goal", "balanced_accuracy", stdout=balanced)
    assert "Balanced accuracy went from" in balanced.getvalue()
    assert "no better than" not in balanced.getvalue()
