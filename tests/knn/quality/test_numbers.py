import numpy as np
import pytest

from classifier.kinds.base import CODE, NUMBER
from classifier.knn.quality.number_evaluation import evaluate_numbers
from classifier.knn.quality.tuning import tune
from classifier.knn.settings import Settings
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
