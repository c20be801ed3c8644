from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

from classifier.knn.quality import evaluation as module
from classifier.knn.quality.evaluation import evaluate
from classifier.knn.quality.importance import importance
from classifier.knn.quality.leakage import give_aways, leaking_duplicates
from classifier.knn.quality.metrics import Metrics, accuracy_margin
from classifier.knn.quality.screening import screen
from classifier.knn.quality.tuning import tune
from classifier.knn.settings import Settings
from tests.knn.quality.tables import RANK, blobs, drowned, samples_of

ONES = np.ones(2)


def test_every_k_agrees_with_scikit_learns_leave_one_out():
    values, labels = blobs([25, 20, 15], apart=1.5)
    found = evaluate(samples_of(values, labels), Settings(6, scaling="none", vote="distance"), ONES, RANK)
    for k, answered in [(6, found.answered), *((k, found.by_k.label[found.ks.index(k)]) for k in (1, 15))]:
        peer = KNeighborsClassifier(k, weights="distance")
        assert answered.tolist() == cross_val_predict(peer, values, labels, cv=LeaveOneOut()).tolist()


def test_scores_agree_with_scikit_learn():
    truth, answers = np.random.default_rng(0).choice(4, (2, 200), p=[0.6, 0.2, 0.15, 0.05])
    scores = Metrics.of(truth, answers)
    precision, recall, *_ = metrics.precision_recall_fscore_support(truth, answers)
    assert scores.accuracy == metrics.accuracy_score(truth, answers)
    assert scores.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(truth, answers))
    assert [scores.precision(label) for label in range(4)] == precision.tolist()
    assert [scores.recall(label) for label in range(4)] == recall.tolist()
    assert accuracy_margin(np.arange(100) % 2, np.arange(100)) == pytest.approx(0.096, abs=0.001)


def test_a_sample_is_left_out_by_id_so_its_twin_still_votes():
    samples = samples_of([[0, 0], [0, 0], [5, 5], [6, 6]], [0, 1, 2, 2])
    assert evaluate(samples, Settings(1), ONES, RANK).answered.tolist() == [1, 0, 2, 2]


def test_a_large_dataset_is_judged_on_the_same_subset_each_time(monkeypatch):
    monkeypatch.setattr(module, "MAX_ITEMS", 500)
    samples = samples_of(*blobs([1000, 1000]))
    first, second = (evaluate(samples, Settings(), ONES, RANK) for _ in range(2))
    assert len(first.ids) == 500
    assert first.ids.tolist() == second.ids.tolist()
    assert 200 < first.truth.sum() < 300


def test_what_a_user_changes_after_tuning_is_what_is_evaluated():
    samples = samples_of(*drowned(300, noise=2))
    chosen = tune(samples, Settings(), np.ones(4), RANK)

    def accuracy(settings, weights):
        found = evaluate(samples, settings, weights, RANK, tuning=chosen)
        return np.mean(found.answered == found.truth)

    as_tuned = accuracy(chosen.settings, chosen.weights)
    assert accuracy(chosen.settings, chosen.weights * [0, 1, 1, 1]) < 0.65 < 0.9 < as_tuned
    assert accuracy(replace(chosen.settings, k=100, vote="uniform"), chosen.weights) < as_tuned


@pytest.mark.parametrize(("copies", "share"), [(0, None), (100, 2 / 3), (200, 1.0)])
def test_duplicates_are_reported_when_they_flatter(copies, share):
    values, labels = blobs([100, 100], apart=0.5)
    rows = np.concatenate([np.arange(200), np.arange(copies)])
    samples = samples_of(values[rows], labels[rows])
    found = leaking_duplicates(evaluate(samples, Settings(1), ONES, RANK), screen(samples, ONES))
    assert (found and found.share) == share


def test_give_aways_are_row_numbers_and_recoded_labels_but_not_names_or_good_features():
    values, labels = blobs([100, 100, 100], apart=3)
    rows = np.arange(300)
    columns = np.column_stack([values, rows, rows, 2 - labels, np.ones(300)])
    samples = samples_of(columns, labels, nominal=[3, 4])
    assert give_aways(samples, np.ones(6)) == [2, 4]
    assert give_aways(samples, np.array([1, 1, 0, 1, 1, 1])) == [4]


def test_a_very_rare_label_makes_no_give_away():
    assert give_aways(samples_of(*blobs([995, 5], apart=0)), ONES) == []


def test_importance_is_the_part_in_the_distance_whatever_one_wild_value_says():
    values = np.random.default_rng(0).normal(size=(300, 3)) * [1, 3, 1]
    values[0, 0] = 1e9
    shares = importance(
        samples_of(values, [0] * 300), Settings(scaling="none"), np.array([1.0, 1, 0]), np.arange(3)
    )
    assert shares == pytest.approx([0.25, 0.75, 0], abs=0.08)


def test_no_figure_is_given_for_a_handful_of_samples_without_a_copy():
    values, labels = blobs([100, 100], apart=0.5)
    rows = np.concatenate([np.arange(200), np.arange(199)])
    samples = samples_of(values[rows], labels[rows])
    found = leaking_duplicates(evaluate(samples, Settings(1), ONES, RANK), screen(samples, ONES))
    assert (found.share, found.accuracy_without) == (398 / 399, None)
