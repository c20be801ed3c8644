import numpy as np
import pytest

from classifier.kinds.base import NUMBER, block
from classifier.knn.quality import learner, pool, validation
from classifier.knn.quality.evaluation import evaluate
from classifier.knn.quality.metrics import Metrics
from classifier.knn.quality.tuning import tune
from classifier.knn.settings import Settings, check_weight
from tests.knn.quality.tables import RANK, answered, blobs, drowned, samples_of


def tuned(samples, weights=None, **options):
    weights = np.ones(len(samples.nominal)) if weights is None else np.array(weights, float)
    return tune(samples, Settings(), weights, RANK, **options)


def scores(samples, chosen, values, labels):
    return Metrics.of(labels, answered(samples, chosen, values))


def test_noise_stops_drowning_the_useful_features():
    samples = samples_of(*drowned(600))
    chosen = tuned(samples)
    assert chosen.untuned_accuracy < 0.7
    assert scores(samples, chosen, *drowned(500, seed=1)).accuracy > 0.92
    assert chosen.weights[:2].min() > 20 * chosen.weights[2:].max()


def test_nominal_features_and_blanks_are_weighted_too():
    random = np.random.default_rng(0)
    values = random.integers(0, 4, (500, 10)).astype(float)
    labels = (values[:, 3] % 2).astype(np.int32)
    values[random.random(values.shape) < 0.1] = np.nan
    assert tuned(samples_of(values, labels, nominal=range(6))).weights.argmax() == 3


def test_the_same_rows_give_the_same_choice_whatever_their_first_id():
    first, second = (tuned(samples_of(*drowned(200), first_id=start)) for start in (1, 98_765))
    assert first.settings == second.settings
    assert first.weights.tolist() == second.weights.tolist()


def test_a_feature_turned_off_stays_off_and_a_constant_one_stays_on():
    values, labels = drowned(200, noise=2)
    values[:, 3] = 7
    weights = tuned(samples_of(values, labels), [0, 1, 1, 1]).weights
    assert (weights[0], weights[3]) == (0, 1)


def test_no_sample_is_left_without_a_feature_that_counts():
    values, labels = drowned(600, noise=1)
    assert tuned(samples_of(values, labels)).weights[2] == 0
    values[5, :2] = np.nan
    assert tuned(samples_of(values, labels)).weights[2] > 0


def test_a_wild_value_spoils_nothing_before_or_after_it_is_corrected():
    values, labels = drowned(500, noise=5)
    spoiled = values.copy()
    spoiled[7, 0] = 1e12
    chosen = tuned(samples_of(spoiled, labels))
    for stored in (spoiled, values):
        assert scores(samples_of(stored, labels), chosen, *drowned(400, noise=5, seed=1)).accuracy > 0.92


@pytest.mark.parametrize("unit", [1e-30, 1.0, 1e90])
def test_weights_are_allowed_ones_at_any_magnitude(unit):
    values, labels = drowned(120, noise=2)
    values[:, 0] *= unit
    values[:, 2] = np.nan
    values[3, 1] = 1e99
    for weight in tuned(samples_of(values, labels)).weights.tolist():
        assert check_weight(weight) == weight


def test_the_balanced_goal_finds_a_rare_label():
    samples, held_out = samples_of(*blobs([950, 50], apart=1.5)), blobs([950, 300], apart=1.5, seed=1)
    plain, balanced = (scores(samples, tuned(samples, balanced=flag), *held_out) for flag in (False, True))
    assert plain.recall(1) < 0.35
    assert balanced.recall(1) > 0.6


@pytest.mark.parametrize(("sizes", "k"), [([3, 3], 3), ([1, 1], 1), ([9, 1], 1), ([50], 3)])
def test_too_little_to_learn_from_only_picks_a_small_k(sizes, k):
    given = Settings(9, "manhattan", "none")
    chosen = tune(samples_of(*blobs(sizes)), given, np.array([2.0, 1.0]), RANK)
    assert chosen.settings == Settings(k, "manhattan", "none")
    assert chosen.weights.tolist() == [2, 1]
    assert not chosen.by_fold


def test_shuffled_labels_are_shown_near_chance_though_tuning_fits_them():
    honest, flattered = [], []
    for seed in range(8):
        values, _ = drowned(150, noise=80, seed=seed)
        samples = samples_of(values, np.random.default_rng(seed).permutation(150) % 2)
        chosen = tuned(samples)
        for figures, record in ((honest, chosen), (flattered, None)):
            evaluation = evaluate(samples, chosen.settings, chosen.weights, RANK, tuning=record)
            figures.append(np.mean(evaluation.answered == evaluation.truth))
    assert abs(np.mean(honest) - 0.5) < 0.04
    assert np.mean(flattered) > 0.6


def test_a_large_dataset_with_many_labels_is_tuned_on_a_part(monkeypatch):
    monkeypatch.setattr(pool, "MAX_POOL", 2000)
    monkeypatch.setattr(validation, "MAX_ITEMS", 300)
    monkeypatch.setattr(learner, "MAX_REFERENCES", 400)
    values, labels = blobs([10] * 300, width=4)
    chosen = tuned(samples_of(values, labels))
    assert chosen.weights[0] > 20 * chosen.weights[1:].max()
    assert chosen.untuned_accuracy is None


@pytest.mark.parametrize("is_number", [False, True])
def test_the_learners_slope_is_that_of_its_loss(is_number):
    random = np.random.default_rng(0)
    columns = np.vstack([random.normal(size=(2, 40)), random.integers(0, 3, 40)]).astype(np.float32)
    columns[1:, 6:8][np.eye(2, dtype=bool)] = np.nan
    labels, masses = np.float32([random.integers(0, 3, 40), random.uniform(0.5, 1, 40)])
    nominal, weights = np.array([False, False, True]), np.array([3, 1, 2], np.float32)

    def loss(weights, item):
        own = columns[:, [item]].astype(float)
        gaps = np.where(np.isnan(columns), np.sqrt(own**2 + 1), abs(own - columns))
        gaps[2] = columns[2] != own[2]
        pulls = masses * (1 + weights @ np.where(np.isnan(own), 0, gaps) / 8) ** -8
        pulls[item] = 0
        if is_number:
            return np.hypot(pulls @ labels / pulls.sum() - labels[item], learner.ROUNDED)
        return -np.log(learner.HOPELESS_SHARE + pulls[labels == labels[item]].sum() / pulls.sum())

    items = np.arange(learner.ITEMS_PER_STEP)
    expected = [
        np.mean([(loss(weights + step, item) - loss(weights - step, item)) / 2e-4 for item in items])
        for step in 1e-4 * np.eye(3)
    ]
    table, plain = np.zeros((40, len(items)), np.float32), ~nominal & ~np.isnan(columns).any(axis=1)
    slope = learner._slope(columns, labels, is_number, masses, nominal, plain, weights, items, table)
    assert slope == pytest.approx(expected, rel=1e-3)


def test_of_equally_good_ks_a_small_one_is_taken():
    assert tuned(samples_of(*blobs([300, 300], apart=12))).settings.k == 5


def test_the_learner_weighs_a_block_as_one_gap_whichever_way_it_is_turned():
    random = np.random.default_rng(0)
    telling, noise = random.normal(size=(2, 300, 6)) / 3
    labels, turn = (telling[:, 0] > 0).astype(np.int32), np.linalg.qr(random.normal(size=(6, 6)))[0]
    telling[:10] = np.nan
    types, places = np.array([*block(6), NUMBER, *block(5)]), np.repeat([0, 1, 2], [6, 1, 5])
    learned, turned = (
        learner.learn_weights(
            np.hstack([each, noise]), labels, types, places, np.empty(0), balanced=False, seed=0
        )
        for each in (telling, telling @ turn)
    )
    assert learned[0] > 5 * learned[1:].max()
    assert turned == pytest.approx(learned, rel=0.02)
