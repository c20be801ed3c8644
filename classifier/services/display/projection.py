"""Many features flattened to the two directions in which the samples differ most."""

import numpy as np
from numpy.typing import NDArray

from classifier.knn.kernels.distance import FACTOR
from classifier.knn.settings import Settings
from classifier.knn.threads import one_blas_thread
from classifier.services.arrays.snapshots import Snapshot

_MOST_VALUES = 24
_MOST_VALUE_COLUMNS = 4096
_SPARE_DIRECTIONS = 6
_ROUNDS = 8


def project(
    snapshot: Snapshot, settings: Settings, values: NDArray[np.float64], fitted: int
) -> tuple[NDArray[np.float64], float]:
    """values [n, d] as places [n, 2], and the share of the spread that those keep.

    Only the first `fitted` rows choose the directions, so the picture holds still as the item moves.
    """
    spread = _as_measured(snapshot, settings, values)
    spread -= spread[:fitted].mean(axis=0)
    basis = spread[:fitted] / (np.abs(spread[:fitted]).max() or 1)
    with one_blas_thread():
        directions = _leading_directions(basis)
        kept = np.square(basis @ directions).sum() / (np.vdot(basis, basis) or 1)
        return spread @ directions, float(kept)


def _as_measured(snapshot: Snapshot, settings: Settings, values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Scaled and weighted as distances are. A blank is the mean; each common nominal value is a column."""
    schema, samples = snapshot.schema, snapshot.samples
    factors = samples.gap_params(settings, schema.all_weights)[FACTOR, : len(schema.all_weights)]
    coded = np.flatnonzero(schema.layout.nominal).tolist()
    numeric = np.nan_to_num((values - samples.stats.mean) * factors)[:, ~samples.nominal]
    most = min(_MOST_VALUES, max(2, _MOST_VALUE_COLUMNS // max(1, len(coded))))
    nominal = [
        (values[:, [column]] == np.argsort(-samples.code_counts(column), kind="stable")[:most])
        * (factors[column] / np.sqrt(2))
        for column in coded
    ]
    return np.hstack([numeric, *nominal, np.zeros((len(values), 2))])


def _leading_directions(centred: NDArray[np.float64]) -> NDArray[np.float64]:
    """The first two principal axes [column, 2], by subspace iteration: a full SVD is slow when wide."""
    span = np.random.default_rng(0).normal(size=(centred.shape[1], 2 + _SPARE_DIRECTIONS))
    for _ in range(_ROUNDS):
        span = np.linalg.qr(centred.T @ (centred @ span))[0]
    within = centred @ span
    directions = span @ np.linalg.eigh(within.T @ within)[1][:, [-1, -2]]
    return directions * np.sign(directions[np.abs(directions).argmax(axis=0), [0, 1]])
