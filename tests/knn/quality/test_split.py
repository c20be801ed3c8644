import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from classifier.knn.answers import classify
from classifier.knn.quality.evaluation import evaluate
from classifier.knn.quality.metrics import accuracy_margin, ranking
from classifier.knn.quality.tuning import tune
from classifier.knn.settings import Settings
from classifier.knn.split import FOLDS, Split
from tests.knn.quality.tables import RANK, blobs, samples_of


@pytest.mark.parametrize("count", [60, 3000])
@pytest.mark.parametrize(("grouped", "timed", "ahead"), [(1, 0, 0), (0, 1, 0), (0, 1, 1), (1, 1, 0)])
def test_the_search_leaves_out_exactly_the_related_samples(count, grouped, timed, ahead):
    random, settings, ones = np.random.default_rng(0), Settings(7, scaling="none"), np.ones(2)
    values, labels = blobs([count // 2] * 2, apart=1)
    groups, times, ids = random.integers(9, size=count), random.permutation(count), np.arange(count) + 1
    values[4] = 0.5
    samples = samples_of(values, labels).indexed(settings, ones).edited([], [5], values[[4]], labels[[4]])
    split = Split.of(ids, groups=groups if grouped else None, times=times if timed else None, gap=3)
    split = split.both_ways() if ahead else split
    answers = classify(samples, values[:60], settings, ones, RANK, show=7, leave_out=ids[:60], split=split)
    for item in range(60):
        apart = abs(times[item] - times) if ahead else times[item] - times
        allowed = np.flatnonzero(((groups != groups[item]) | (not grouped)) & ((apart > 3) | (not timed)))
        nearest = allowed[np.argsort(np.linalg.norm(values[allowed] - values[item], axis=1))][:7]
        assert answers.neighbours(item)["id"].tolist() == ids[nearest].tolist()


@pytest.mark.parametrize("size", [2, 34, 55, 89])
def test_folds_keep_groups_whole_and_are_even_at_any_size_of_group(size):
    ids = np.arange(12 * size) + 7
    split = Split.of(ids, groups=np.arange(len(ids)) // size)
    folds = split.folds(ids, 7, ids[-1]).reshape(12, size)
    assert (folds == folds[:, :1]).all()
    assert np.bincount(folds[:, 0], minlength=FOLDS).min() >= 3


def test_a_new_sample_of_a_known_group_is_in_that_groups_fold():
    ids = np.arange(1, 33)
    folds = Split.of(ids, groups=np.append(np.arange(30) // 3, [4, 99])).folds(ids, 1, 30)
    assert folds[30:].tolist() == [folds[12], -1]


def test_each_fold_in_time_learns_only_from_well_before_it():
    ids, times = np.arange(120), np.random.default_rng(0).permutation(120)
    split = Split.of(ids, times=times, gap=6)
    folds = split.folds(ids, 0, 119)
    assert ((folds >= 0) == (times >= 60)).all()
    assert [times[split.training(ids, folds == fold)].max() for fold in range(FOLDS)] == [53, 73, 93]


def test_tuning_by_groups_does_not_learn_to_recognise_the_subject():
    random, subjects = np.random.default_rng(0), np.arange(600) // 6
    signal, age = random.normal(size=(2, 100))
    labels = (signal + random.normal(size=100) > 0)[subjects].astype(int)
    samples = samples_of(
        np.column_stack([signal[subjects] + random.normal(0, 0.5, 600), age[subjects]]), labels
    )
    split = Split.of(samples.ids(), groups=subjects)
    by_rows, by_groups = (
        tune(samples, Settings(), np.ones(2), RANK, **each) for each in ({}, {"split": split})
    )
    assert by_rows.weights.argmax() == 1
    assert by_groups.weights.argmax() == 0
    found = evaluate(samples, by_groups.settings, by_groups.weights, RANK, split=split, tuning=by_groups)
    assert np.mean(found.answered == found.truth) == pytest.approx(by_groups.comparison.after)


def test_the_margin_counts_groups():
    right = np.arange(1000) // 10 % 2 == 0
    assert accuracy_margin(right, np.arange(1000)) == pytest.approx(0.031, abs=0.001)
    assert accuracy_margin(right, np.arange(1000) // 10) == pytest.approx(0.1, abs=0.002)


def test_ranking_agrees_with_scikit_learn_and_shares_out_ties():
    random = np.random.default_rng(0)
    shares = random.integers(6, size=300) / 5
    has_label = random.random(300) < shares / 2
    auc, top_tenth = ranking(shares, has_label)
    assert auc == pytest.approx(roc_auc_score(has_label, shares))
    assert top_tenth == pytest.approx(has_label[shares == 1].mean())
