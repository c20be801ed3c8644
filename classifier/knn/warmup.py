"""Gets the kernels ready, so that no request waits for the compiler."""

import numpy as np

from classifier.knn.answers import classify, gaps
from classifier.knn.samples import Samples
from classifier.knn.settings import Settings


def warm_up() -> None:
    """Compile every kernel, or load it from the cache. Starts no thread, so it is safe before a fork."""
    values, weights, settings = np.eye(2), np.ones(2), Settings()
    samples = Samples.from_arrays(values, [0, 0], [0, 1], [False, False])
    classify(samples, values[:1], settings, weights, [0])
    gaps(samples, values[0], values, settings, weights)
