"""Small seeded tables for the tests of tuning and evaluation."""

import numpy as np

from classifier.knn.samples import Samples

RANK = np.arange(1000)


def samples_of(values, labels, nominal=(), first_id=1):
    values = np.asarray(values, float)
    flags = np.isin(np.arange(values.shape[1]), nominal)
    return Samples.from_arrays(values, labels, np.arange(len(values)) + first_id, flags)


def drowned(count, noise=20, seed=0):
    """The label is the XOR of the first two features' signs; the rest are noise."""
    values = np.random.default_rng(seed).normal(size=(count, 2 + noise))
    return values, (values[:, 0] * values[:, 1] > 0).astype(np.int32)


def blobs(sizes, apart=6.0, width=2, seed=0):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    values = np.random.default_rng(seed).normal(size=(len(labels), width))
    values[:, 0] += apart * labels
    return values, labels
