import numpy as np
import pytest

from classifier.knn.answers import classify
from classifier.knn.quality.conformal import Calibration, PlausibleLabels, calibrate
from classifier.knn.quality.evaluation import evaluate
from classifier.knn.quality.unusual import UnusualThreshold, odd_features
from classifier.knn.settings import Settings
from tests.knn.quality.tables import RANK, blobs, samples_of
from tests.knn.tables import GAP_METRICS

ONES = np.ones(2)
MOVIES = [[3, 104], [2, 100], [1, 81], [101, 10], [99, 5], [98, 2]]


def unusual(samples, items, settings, threshold=None):
    weights = np.ones(len(samples.nominal))
    threshold = threshold or UnusualThreshold(samples, settings, weights)
    return threshold.unusual(samples, classify(samples, items, settings, weights, RANK).reach)


@pytest.mark.parametrize("k", [1, 25, 100])
def test_plausible_labels_cover_a_rare_label_too(k):
    samples, settings = samples_of(*blobs([3000, 300], apart=2)), Settings(k)
    plausible = PlausibleLabels(evaluate(samples, settings, ONES, RANK).calibration, [0, 1])
    items, truth = blobs([1000, 1000], apart=2, seed=1)
    answers = classify(samples, items, settings, ONES, RANK)
    sets = [plausible(*(column.tolist() for column in answers.votes(item))) for item in range(2000)]
    covered = np.array([label in found for label, found in zip(truth, sets, strict=True)])
    assert min(covered[:1000].mean(), covered[1000:].mean()) > 0.92
    # A small vote often misses the rare label altogether, and then cannot rule it out.
    assert k < 100 or np.mean([len(found) for found in sets]) < 1.6


def test_too_few_samples_give_no_calibration():
    assert calibrate(np.zeros(39, int), np.ones(39), np.ones(39), np.arange(39)) is None


def test_a_label_with_no_voter_is_plausible_only_if_the_vote_is_divided():
    plausible = PlausibleLabels(Calibration(0.2, {2: -0.6}), [0, 1, 2])
    assert plausible([0], [1.0]) == [0]
    assert plausible([0, 1], [0.9, 0.1]) == [0]
    assert plausible([1, 0], [0.6, 0.4]) == [1, 0, 2]


def test_a_set_of_hundreds_says_nothing():
    assert PlausibleLabels(Calibration(-2, {}), range(500))([7], [1.0]) is None


@pytest.mark.parametrize("metric", GAP_METRICS)
@pytest.mark.parametrize("k", [1, 50])
def test_few_ordinary_items_are_unusual_and_all_distant_ones(metric, k):
    samples, settings = samples_of(*blobs([500, 500])), Settings(k, metric)
    items = blobs([500, 500], seed=1)[0]
    assert unusual(samples, items, settings).mean() < 0.03
    assert unusual(samples, items + 10 * items.std(axis=0), settings).all()


def test_under_cosine_an_item_is_unusual_by_its_direction_and_not_its_size():
    values = np.random.default_rng(0).normal([5, 5, 0], 1, (600, 3))
    samples = samples_of(values[:300], np.arange(300) % 2)
    settings = Settings(metric="cosine", scaling="none")
    assert unusual(samples, 100 * values[300:], settings).mean() < 0.03
    assert unusual(samples, values[300:, ::-1] * [1, -1, 1], settings).all()


def test_the_note_does_not_depend_on_earlier_items():
    samples, settings = samples_of(*blobs([500, 500])), Settings()
    items = blobs([150, 150], seed=1)[0] * 1.5
    together = unusual(samples, items, settings)
    assert together.any()
    assert together.tolist() == [unusual(samples, [item], settings)[0] for item in items]


@pytest.mark.parametrize("k", [1, 3, 9])
def test_six_samples_are_enough(k):
    samples = samples_of(MOVIES, [0, 0, 0, 1, 1, 1])
    assert unusual(samples, [[18, 90], [400, 400]], Settings(k, scaling="none")).tolist() == [False, True]


def test_one_sample_gives_no_threshold():
    assert not unusual(samples_of([[1, 1]], [0]), [[9, 9]], Settings(scaling="none"))[0]


def test_repeated_samples_do_not_make_every_new_value_unusual():
    grid = np.random.default_rng(0).integers(1, 6, (2000, 2))
    flags = unusual(samples_of(grid, [0] * 2000), [[2, 3], [2.5, 3], [30, 3]], Settings())
    assert flags.tolist() == [False, False, True]


def test_an_item_of_unseen_nominal_values_is_unusual():
    codes = np.random.default_rng(0).integers(0, 3, (300, 5))
    samples = samples_of(codes, [0] * 300, nominal=range(5))
    assert unusual(samples, [[0, 1, 2, 0, 1], [-1] * 5], Settings()).tolist() == [False, True]


def test_a_threshold_outlasts_only_slight_edits_of_many_samples():
    large, small = (samples_of(*blobs([count] * 2)) for count in (5000, 50))
    threshold = UnusualThreshold(large, Settings(), ONES)
    assert threshold.fits(large.edited([], [1], [[0, 0]], [0]), 1)
    assert not threshold.fits(large.edited([], [1], [[1e6, 0]], [0]), 1)
    assert not threshold.fits(large.edited(range(1, 100), [], [], []), 1)
    assert not threshold.fits(large, 50)
    assert not UnusualThreshold(small, Settings(), ONES).fits(small.edited([], [1], [[0, 0]], [0]), 1)


def test_odd_features_are_the_far_ones_that_count():
    samples = samples_of(np.random.default_rng(0).normal(size=(200, 4)), [0] * 200)
    items = np.array([[20, np.nan, -30, 99], [0, 1, 0, 0]])
    assert odd_features(samples, items, Settings(), np.array([1.0, 1, 1, 0])) == [[2, 0], []]
