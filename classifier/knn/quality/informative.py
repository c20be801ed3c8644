"""Whether a text or vector says anything about the label.

Texts that have little in common are all about 1 apart, so learning by gradient hardly moves their weight.
"""

from collections.abc import Sequence

import numpy as np

from classifier.knn.split import related

MAX_ROWS = 2000
NEIGHBOURS = 3
SURE = 3.5  # standard errors; pairs share rows, so noise passes about one time in 200


def is_informative(
    block: np.ndarray, labels: np.ndarray, relations: np.ndarray, subsets: Sequence[np.ndarray]
) -> list[bool]:
    """For each subset of the rows: whether those nearest in `block` [row, column] surely have like labels.

    `labels` are integer codes, or floats for a number. `relations` are those of `Split.relations`.
    """
    rows = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(block[:, 0])))[:MAX_ROWS]
    if len(rows) <= NEIGHBOURS:
        return [False] * len(subsets)
    given = block[rows].astype(np.float32)
    likeness = given @ given.T
    np.fill_diagonal(likeness, -np.inf)
    if len(relations):
        likeness[related(relations[rows], np.arange(len(rows)))] = -np.inf
    first = np.repeat(np.arange(len(rows)), NEIGHBOURS)
    second = np.argpartition(-likeness, NEIGHBOURS)[:, :NEIGHBOURS].ravel()
    leads, allowed = _leads(labels[rows], first, second), np.isfinite(likeness[first, second])
    counted = (leads[allowed & subset[rows[first]] & subset[rows[second]]] for subset in subsets)
    return [bool(each.sum() > SURE * np.linalg.norm(each)) for each in counted]


def _leads(labels: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """How much better than by chance the labels of each pair agree."""
    _, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    if labels.dtype.kind == "f":
        ranks = (counts.cumsum() - counts / 2)[codes] / len(labels) - 0.5
        return ranks[first] * ranks[second]
    shares = (counts / len(labels))[codes]
    return (codes[first] == codes[second]) - shares[first] - shares[second] + shares.mean()
