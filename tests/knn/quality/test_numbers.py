from dataclasses import replace

import numpy as np
import pytest

from classifier.kinds.base import CODE, NUMBER
from classifier.knn.quality.number_evaluation import evaluate_numbers
from classifier.knn.quality.tuning import refit_by_fold, tune
from classifier.knn.settings import Settings
from classifier.knn.split import ROWS
from tests.knn.test_estimates import predict, samples_of

TYPES = [NUMBER, NUMBER, CODE, NUMBER, NUMBER]


def houses(count, seed=0):
    """A price goes by area, age and district, each by a factor. The last two features are noise."""
    random = np.random.default_rng(seed)
    area, age, district = (
        random.uniform(30, 300, count),
        random.uniform(0, 80, count),
        random.integers(0, 4, count),
    )
    prices = 2000 * area * 0.99**age * 1.6**district * random.lognormal(0, 0.05, count)
    return np.column_stack([area, age, district, random.normal(size=(count, 2))]), prices


def tuned(values, numbers, types=None, **options):
    """The tuning, and the samples under its scores."""
    chosen = tune(
        samples_of(values, numbers, types=types), Settings(), np.ones(values.shape[1]), None, **options
    )
    return chosen, samples_of(values, numbers, chosen.scores, types)


def evaluated(chosen, samples, **options):
    return evaluate_numbers(
        samples, chosen.settings, chosen.weights, scores=chosen.scores, tuning=chosen, **options
    )


def predicted(chosen, samples, items):
    return predict(samples, items, chosen.settings, chosen.weights, chosen.scores)


def test_without_scores_tuning_finds_the_features_that_matter_and_adjusts_nothing():
    chosen, samples = tuned(*houses(400), TYPES, try_scores=False)
    assert not chosen.scores
    assert chosen.weights[:3].min() > 3 * chosen.weights[3:].max()
    assert chosen.comparison.gain > 0.3 * chosen.comparison.before
    assert evaluated(chosen, samples).errors.mean_absolute_error == pytest.approx(chosen.comparison.after)


@pytest.fixture(scope="module")
def market():
    return tuned(*houses(600), TYPES)


def test_prices_are_adjusted_by_percentages_and_the_error_shown_is_that_of_new_items(market):
    chosen, samples = market
    items, truth = houses(3000, seed=1)
    error, shown = abs(predicted(*market, items).values - truth).mean(), evaluated(*market).errors
    assert chosen.scores.logarithmic
    assert chosen.scores.weights[0] == 0
    assert error < 0.055 * truth.mean()  # The noise alone makes 0.04.
    assert shown.mean_absolute_error == pytest.approx(error, rel=0.15)
    assert shown.mean_absolute_error == pytest.approx(chosen.comparison.after)
    assert shown.baseline == pytest.approx(abs(houses(600)[1] - shown.median).mean())
    assert shown.r2 > 0.98

    older = samples.take([0])[0][:, :5]
    years, older[0, 1] = 70 - older[0, 1], 70
    adjustments = predicted(*market, older).comparables(0, [0]).adjustments[0]
    assert adjustments == pytest.approx([0, years * np.log(0.99), 0, 0, 0], rel=0.1)


def test_curves_are_flat_outside_the_stored_range(market):
    largest = houses(600)[0][:, 0].max()
    found = predicted(*market, [[area, 10, 1, 0, 0] for area in (largest - 20, largest, 1e9)])
    smaller, at_the_end, beyond = (found.comparables(item, [0]).adjusted[0] for item in range(3))
    assert smaller < at_the_end == beyond


def test_a_copy_is_judged_under_scores_that_its_samples_had_no_part_in():
    random = np.random.default_rng(0)
    values = random.normal(size=(1200, 40))
    numbers = values[:, :20].sum(axis=1) + 2 * random.normal(size=1200)
    chosen, samples = tuned(values[:200], numbers[:200])
    refit = refit_by_fold(samples, chosen.settings, chosen.weights, chosen.scores, ROWS, numeric=True)
    error = abs(predicted(chosen, samples, values[200:]).values - numbers[200:]).mean()
    flattered = evaluated(replace(chosen, by_fold=()), samples).errors.mean_absolute_error
    assert flattered < 0.9 * error < evaluated(refit, samples).errors.mean_absolute_error < 1.3 * error
