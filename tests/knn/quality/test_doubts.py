import numpy as np
import pytest

from classifier.knn.quality.doubts import doubts
from classifier.knn.quality.evaluation import evaluate
from classifier.knn.quality.screening import screen
from classifier.knn.settings import Settings
from tests.knn.quality.tables import RANK, blobs, samples_of


def doubts_about(values, labels, weights=None):
    samples = samples_of(values, labels, first_id=0)
    weights = np.ones(len(samples.nominal)) if weights is None else np.array(weights, float)
    return list(
        doubts(evaluate(samples, Settings(1), weights, RANK).review, screen(samples, weights)).suspects
    )


def test_changed_labels_lead_with_the_right_suggestion():
    values, truth = blobs([100, 100, 100], apart=12)
    labels, changed = truth.copy(), np.arange(0, 300, 20)
    labels[changed] = (labels[changed] + 1) % 3
    found = doubts_about(values, labels)
    assert {(doubt.id, doubt.suggested) for doubt in found[:15]} == {(row, truth[row]) for row in changed}
    assert [doubt.score for doubt in found] == sorted((doubt.score for doubt in found), reverse=True)


def test_rare_labels_do_not_outrank_real_mistakes():
    values, labels = blobs([300, 300])
    labels[:20], labels[20:30], labels[-5:] = 2, np.arange(3, 13), 0
    found = doubts_about(values, labels)
    assert {doubt.id for doubt in found[:5]} == set(range(595, 600))
    assert not [doubt for doubt in found if doubt.label > 2]


def test_a_small_label_with_its_own_cluster_is_not_doubted():
    assert doubts_about(*blobs([300, 4], apart=12)) == []


def test_identical_samples_that_disagree_are_listed_with_the_odd_one_first():
    values, labels = blobs([50, 50])
    values[0] = [0.0, np.nan]
    found = doubts_about([*values, [-0.0, np.nan], values[60], values[60]], [*labels, 1, 1, 0])
    listed = [(doubt.id, doubt.suggested) for doubt in found if doubt.reason == "identical"]
    assert set(listed[:2]) == {(100, 0), (102, 1)}
    assert listed[2:] == [(0, 1)]


def test_a_wild_value_is_listed_first_if_its_feature_counts():
    values, labels = blobs([50, 50])
    values[7, 1] = -4000
    first = doubts_about(values, labels)[0]
    assert (first.id, first.reason, first.column, first.suggested) == (7, "extreme", 1, 0)
    assert doubts_about(values, labels, weights=[1, 0]) == []


def test_a_long_tail_or_a_rare_flag_is_not_wild():
    random = np.random.default_rng(0)
    values = np.column_stack([random.exponential(size=2000), random.random(2000) < 0.005])
    assert doubts_about(values, [0] * 2000) == []


def test_a_slipped_digit_is_wild_among_six_samples():
    rows = [[3, 104], [2, 100], [1, 81], [10100, 10], [99, 5], [98, 2]]
    assert doubts_about(rows, [0, 0, 0, 1, 1, 1])[0].id == 3


@pytest.mark.parametrize("apart", [1, 2, 3, 3.5])
def test_labels_that_overlap_are_named_and_hardly_doubted(apart):
    samples, ones = samples_of(*blobs([1800, 200], apart)), np.ones(2)
    found = doubts(evaluate(samples, Settings(), ones, RANK).review, screen(samples, ones))
    assert len(list(found.suspects)) <= 10
    assert 1 in found.overlapping


def test_one_wrong_label_is_found_beside_a_border():
    values, labels = blobs([150, 150], apart=3.5)
    wrong = int(values[:, 0].argmin())
    labels[wrong] = 1
    assert wrong in [doubt.id for doubt in doubts_about(values, labels)[:3]]
