"""Gets the kernels ready, so that no request waits for the compiler."""

import numpy as np

from classifier.knn import blocks, estimates, scores
from classifier.knn.answers import classify, gaps
from classifier.knn.cosine import directions
from classifier.knn.index import MIN_INDEXED
from classifier.knn.samples import Samples
from classifier.knn.settings import Settings


def warm_up() -> None:
    """Compile every kernel, or load it from the cache. Starts no thread, so it is safe before a fork."""
    ids = np.arange(MIN_INDEXED)
    values, weights, settings = np.eye(MIN_INDEXED), np.ones(MIN_INDEXED), Settings()
    samples = Samples.from_arrays(values, ids * 0, ids, weights == 0).indexed(settings, weights)
    classify(samples, values[:20], settings, weights, [0])
    directions(samples.gap_params(settings, weights), values)
    gaps(samples, values[0], values[:1], settings, weights)
    blocks.warm_up()
    scores.warm_up()
    estimates.warm_up()
