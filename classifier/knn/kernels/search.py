"""Finds each item's nearest samples and holds its vote."""

import numpy as np

from classifier.knn.kernels.compiler import kernel
from classifier.knn.kernels.distance import distance_to, set_terms
from classifier.knn.kernels.nearest import Found, Rows, offer
from classifier.knn.kernels.vote import Poll, Results, decide


@kernel
def answer_items(
    samples: Rows,
    metric: int,
    ruler: np.ndarray,
    items: np.ndarray,
    left_out: np.ndarray,
    order: np.ndarray,
    terms: np.ndarray,
    found: Found,
    poll: Poll,
    tally: np.ndarray,
    results: Results,
) -> None:
    seat = np.int64(0)
    for item in order:
        found.count[seat], found.reach[seat] = 0, np.inf
        found.left_out[seat] = left_out[item] if len(left_out) else -1
        if set_terms(terms, seat, items, item, ruler):
            for row in range(len(samples.ids)):
                offer(samples, found, seat, distance_to(metric, terms, seat, samples.values, row), row)
            for row in range(len(samples.tail_ids)):
                distance = distance_to(metric, terms, seat, samples.tail_values, row)
                offer(samples, found, seat, distance, len(samples.ids) + row)
        decide(samples, found, seat, poll, tally, results, item)
