"""Ridge regression for the least absolute error, by least squares that count large misses for less."""

import numpy as np

from classifier.knn.quality.ridge import PENALTIES, SHAPES, solve

REWEIGHTINGS = 3
_FIRST_SHAPE = 2  # in the middle of those that are tried


def least_absolute(
    table: np.ndarray, masses: np.ndarray, checks: np.ndarray, worth: np.ndarray, bends: np.ndarray
) -> np.ndarray:
    """Coefficients that give the table's last column from the others.

    They are shrunk so as to do best on the rows of each of the `checks` when fitted without them.
    `masses` go by row. `worth` and `bends` go by column, and mean what they do to a `Shape`.
    """
    design, targets = table[:, :-1], table[:, -1]
    if not design.size or not checks.any():
        return np.zeros(design.shape[1])
    freedoms = [np.where(bends, bend, 1) * np.sqrt(even + (1 - even) * worth) for bend, even in SHAPES]
    freedoms = freedoms if bends.any() else freedoms[:2]

    def best_of(freedoms: list[np.ndarray], weighted: np.ndarray) -> tuple[np.ndarray, float]:
        errors = np.zeros((len(freedoms), len(PENALTIES)))
        for check in np.unique(checks):
            held, rest = checks == check, weighted[checks != check]
            solved = solve(rest[:, :-1], rest[:, -1:], freedoms)[..., 0]
            predictions = solved.reshape(errors.size, -1) @ design[held].T
            errors += (abs(predictions - targets[held]) @ masses[held]).reshape(errors.shape)
        shape, penalty = np.unravel_index(errors.argmin(), errors.shape)
        return freedoms[shape], float(PENALTIES[penalty])

    # Before any fit, the misses are the targets themselves.
    misses = abs(targets)
    for step in range(REWEIGHTINGS):
        pulls = masses / np.maximum(misses, max(np.median(misses), 0.01 * misses.mean(), 1e-12))
        weighted = table * np.sqrt(pulls / pulls.mean())[:, None]
        if step == 0:
            freedom, penalty = best_of(freedoms[: _FIRST_SHAPE + 1][-1:], weighted)
        elif step == REWEIGHTINGS - 1:
            freedom, penalty = best_of(freedoms, weighted)
        products = (weighted.T @ weighted)[:-1] * freedom[:, None]
        system = products[:, :-1] * freedom + penalty * np.eye(len(freedom))
        coefficients = freedom * np.linalg.solve(system, products[:, -1])
        misses = abs(design @ coefficients - targets)
    return coefficients
