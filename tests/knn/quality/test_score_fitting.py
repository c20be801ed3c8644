import numpy as np
import pytest

from classifier.knn.quality.evaluation import evaluate
from classifier.knn.quality.label_scores import fit_label_scores
from classifier.knn.quality.pool import Pool
from classifier.knn.quality.ridge import Fold, fit_ridge
from classifier.knn.quality.tuning import tune
from classifier.knn.scores import MAX_SCORES, Scores, rescored
from classifier.knn.settings import Settings
from classifier.knn.split import FOLDS, ROWS, Split
from tests.knn.quality.tables import RANK, answered, blobs, drowned, samples_of, slanted


def tuned(samples, **options):
    return tune(samples, Settings(), np.ones(len(samples.nominal)), RANK, **options)


def shown(samples, chosen, record):
    scored = rescored(samples, len(chosen.weights), chosen.scores)
    found = evaluate(scored, chosen.settings, chosen.weights, RANK, scores=chosen.scores, tuning=record)
    return np.mean(found.answered == found.truth)


def test_scores_find_what_weights_cannot():
    samples, (items, truth) = samples_of(*slanted(300), nominal=[2]), slanted(500, seed=1)
    plain, scored = (tuned(samples, try_scores=flag) for flag in (False, True))
    assert (len(plain.scores), len(scored.scores)) == (0, 1)
    assert np.mean(answered(samples, plain, items) == truth) < 0.8
    assert np.mean(answered(samples, scored, items) == truth) > 0.93


def test_no_score_is_kept_where_it_cannot_help():
    assert not tuned(samples_of(*drowned(400, noise=4))).scores
    assert not tuned(samples_of(*blobs([200, 200], apart=14))).scores


@pytest.mark.parametrize(("count", "noise", "labels"), [(40, 3, 2), (60, 300, 2), (200, 20, 5), (500, 5, 3)])
def test_shuffled_labels_get_no_score(count, noise, labels):
    for seed in range(4):
        values, _ = drowned(count, noise, seed)
        chosen = tuned(samples_of(values, np.random.default_rng(seed).permutation(count) % labels))
        assert not chosen.scores
        assert not any(each.scores for each in chosen.by_fold)


def test_a_wide_table_is_not_flattered_by_its_scores():
    def table(count, seed):
        random = np.random.default_rng(seed)
        labels = np.arange(count) % 2
        return random.normal(size=(count, 300)) + 0.2 * labels[:, None], labels

    (items, truth), figures = table(1000, 100), []
    for seed in range(5):
        chosen = tuned(samples := samples_of(*table(150, seed)))
        held_out = np.mean(answered(samples, chosen, items) == truth)
        figures.append(
            [len(chosen.scores), held_out, shown(samples, chosen, chosen), shown(samples, chosen, None)]
        )
    kept, held_out, honest, flattered = np.mean(figures, axis=0)
    assert kept > 0.5
    assert honest == pytest.approx(held_out, abs=0.04)
    assert flattered > held_out + 0.08


def test_spectra_are_told_apart_by_small_peaks_on_a_wandering_baseline():
    def table(count, seed):
        random, labels, place = np.random.default_rng(seed), np.arange(count) % 2, np.linspace(0, 1, 220)
        baseline = random.normal(size=(count, 8)) @ np.exp(
            -(((place - np.linspace(0, 1, 8)[:, None]) / 0.2) ** 2)
        )
        peak = 0.05 * labels[:, None] * np.exp(-(((place - 0.3) / 0.03) ** 2))
        return baseline + peak + 0.01 * random.normal(size=baseline.shape), labels

    samples, (items, truth) = samples_of(*table(120, 0)), table(300, 1)
    assert np.mean(answered(samples, tuned(samples), items) == truth) > 0.9


@pytest.mark.parametrize("kind", ["rows", "groups", "time"])
def test_a_folds_scores_owe_nothing_to_the_rows_that_may_not_judge_it(kind):
    values, labels = slanted(600)
    ids = np.arange(600) + 1
    split = {
        "rows": ROWS,
        "groups": Split.of(ids, groups=ids // 10),
        "time": Split.of(ids, times=ids * 1.0, gap=5),
    }[kind]
    folds = split.folds(ids, 1, 600)
    unseen = ~split.training(ids, folds == 2)
    flipped = np.where(unseen & (ids % 5 == 0), 1 - labels, labels)
    dealt = [Fold(split.training(ids, folds == fold), folds == fold, np.ones(4)) for fold in range(FOLDS)]
    first, second = (
        fit_ridge(values, np.arange(4) == 2, each[:, None] * 1.0, dealt, np.ones(4), ids)
        for each in (labels, flipped)
    )
    assert not unseen[first[2].rows].any()
    # Only the choice of shrinkage, which the other folds make, could have carried the flipped labels over.
    agreement = np.corrcoef(
        *(each[2].basis.at(values) @ each[2].coefficients[:, 0] for each in (first, second))
    )
    assert agreement[0, 1] > 0.98


def test_many_readings_of_a_few_subjects_with_random_labels_get_no_score():
    ids, subjects = np.arange(1200) + 1, np.arange(1200) // 50
    split = Split.of(ids, groups=subjects)
    for seed in range(20):
        random = np.random.default_rng(seed)
        values = random.normal(size=(24, 3))[subjects] + 0.05 * random.normal(size=(1200, 3))
        samples = samples_of(values, (random.permutation(24) % 2)[subjects])
        folds, weights = split.folds(ids, 1, 1200), [np.ones(3)] * (FOLDS + 1)
        assert fit_label_scores(Pool(samples, split, folds), weights, balanced=False) is None


def test_numbers_are_fitted_by_the_same_routine_and_its_terms_add_up_to_the_fit():
    random = np.random.default_rng(0)
    values = np.column_stack(
        [random.uniform(-2, 2, 600), random.integers(0, 4, 600), 1e12 + random.normal(size=600)]
    )
    target = abs(values[:, 0]) + (values[:, 1] == 2) + (values[:, 2] - 1e12)
    values[::50, 2], folds = np.nan, np.arange(600) % FOLDS
    dealt = [Fold(folds != fold, folds == fold, np.ones(3)) for fold in range(FOLDS)]
    fit = fit_ridge(values, np.arange(3) == 1, target[:, None], dealt, np.ones(3), np.arange(600))[-1]
    sums = Scores(fit.basis.terms(fit.coefficients), np.ones(1)).by_term(values).sum(axis=1)
    assert sums == pytest.approx(fit.basis.design @ fit.coefficients, abs=1e-5)
    assert np.median(abs(sums[:, 0] + target.mean() - target)) < 0.05


def test_many_labels_share_a_few_scores_and_an_ignored_column_has_no_term():
    labels = np.arange(1200) % 20
    random = np.random.default_rng(0)
    samples = samples_of(random.normal(size=(20, 12))[labels] + random.normal(size=(1200, 12)), labels)
    weights = [(np.arange(12) != 3) * 1.0] * (FOLDS + 1)
    scores = fit_label_scores(
        Pool(samples, ROWS, ROWS.folds(samples.ids(), 1, 1200)), weights, balanced=False
    )[-1]
    assert len(scores) == MAX_SCORES
    assert 3 not in scores.columns
    scored = scores.of(samples.take(samples.ids())[0])
    assert scored.std(axis=0) == pytest.approx(1, abs=1e-4)
    assert all(scored[labels == label, at].mean() > 0 for at, label in enumerate(scores.labels))


@pytest.mark.parametrize(("unit", "odd_value"), [(1e-30, 0), (1e90, 0), (1e-3, 1e99), (1e3, 1e99)])
def test_scores_are_found_at_any_magnitude_and_beside_a_wild_value(unit, odd_value):
    (values, labels), (items, truth) = slanted(300), slanted(300, seed=1)
    values[:, :2] *= unit
    items[:, :2] *= unit
    values[7, 3] = odd_value
    samples = samples_of(values, labels, nominal=[2])
    assert np.mean(answered(samples, tuned(samples), items) == truth) > 0.9


def test_a_table_with_nothing_to_make_a_term_of_is_tuned_without_scores():
    chosen = tuned(samples_of(np.arange(60.0)[:, None], np.arange(60) % 2, nominal=[0]))
    assert (len(chosen.by_fold), len(chosen.scores)) == (FOLDS, 0)
