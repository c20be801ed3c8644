"""Small seeded tables for the tests of tuning and evaluation."""

import numpy as np

from classifier.knn.answers import classify
from classifier.knn.samples import Samples
from classifier.knn.scores import rescored

RANK = np.arange(1000)


def samples_of(values, labels, nominal=(), first_id=1):
    values = np.asarray(values, float)
    flags = np.isin(np.arange(values.shape[1]), nominal)
    return Samples.from_arrays(values, labels, np.arange(len(values)) + first_id, flags)


def answered(samples, chosen, items):
    """The labels that the items get under a tuning."""
    scores, weights = chosen.scores, chosen.scores.extend_weights(chosen.weights)
    scored = rescored(samples, len(chosen.weights), scores)
    return classify(scored, scores.extend(items), chosen.settings, weights, RANK).labels


def drowned(count, noise=20, seed=0):
    """The label is the XOR of the first two features' signs; the rest are noise."""
    values = np.random.default_rng(seed).normal(size=(count, 2 + noise))
    return values, (values[:, 0] * values[:, 1] > 0).astype(np.int32)


def slanted(count, labels=2, seed=0):
    """The label goes by a small difference between two features that both vary widely, and by a code."""
    random = np.random.default_rng(seed)
    common, codes = 30 * random.normal(size=count), random.integers(0, 3, count)
    truth = random.integers(0, labels, count)
    offset = truth - 0.5 * codes + 0.15 * random.normal(size=count)
    return np.column_stack([common, common + offset, codes, random.normal(size=count)]), truth


def blobs(sizes, apart=6.0, width=2, seed=0):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    values = np.random.default_rng(seed).normal(size=(len(labels), width))
    values[:, 0] += apart * labels
    return values, labels
