"""Scores that tell labels apart: each estimates how far a row leans to one label."""

from collections.abc import Sequence

import numpy as np

from classifier.knn.quality.block_basis import wide_blocks
from classifier.knn.quality.commonest import commonest_first
from classifier.knn.quality.pool import Pool
from classifier.knn.quality.ridge import Fit
from classifier.knn.quality.units import rounded_weights
from classifier.knn.scores import MAX_BLOCK_SCORES, MAX_SCORES, NO_SCORES, Scores
from classifier.knn.threads import one_blas_thread

MAX_LABELS = 64  # the commonest are learned
NEGLIGIBLE_SHARE = 0.02  # of the strongest score
IDLE_VARIANCE = 0.01


def fit_label_scores(pool: Pool, weights: Sequence[np.ndarray], *, balanced: bool) -> list[Scores] | None:
    """Scores made without each fold, and then from all of `pool`, with the `weights` listed likewise.

    Each score has a standard deviation of 1, and the weights of each set sum to 1.
    """
    labels, counts = pool.codes, np.bincount(pool.codes)
    has_blocks = any(weights[-1][block.start] for block in wide_blocks(pool.types))
    commonest = commonest_first(labels)[: MAX_BLOCK_SCORES if has_blocks else MAX_LABELS]
    # Of two labels, one score says all. It leans to the rarer, which is usually the one looked for.
    learned = commonest[1:] if len(commonest) == 2 else commonest
    targets = (labels[:, None] == learned) * (np.sqrt(counts.max() / counts[learned]) if balanced else 1.0)
    fits = pool.fit_ridge(targets, weights)
    with one_blas_thread():
        return [_scores(fit, learned) for fit in fits] if fits else None


def _scores(fit: Fit, labels: np.ndarray) -> Scores:
    estimates, blends = fit.estimates, np.eye(len(labels))
    if len(labels) > MAX_SCORES and not fit.blocks:
        blends = _main_directions(estimates)
        labels = labels[blends.argmax(axis=0)]
    spreads = (blends.T @ estimates.T).std(axis=1)
    kept = spreads > max(NEGLIGIBLE_SHARE * spreads.max(), 1e-9)
    if not kept.any():
        return NO_SCORES
    terms = fit.terms(blends[:, kept] / spreads[kept])
    return Scores(terms, spreads[kept] / spreads[kept].sum(), labels[kept])


def _main_directions(estimates: np.ndarray) -> np.ndarray:
    """[label, score]: the blends of the labels' estimates that vary most, each turned to its main label."""
    directions = np.linalg.eigh(estimates.T @ estimates)[1][:, : -MAX_SCORES - 1 : -1]
    return directions * np.sign(directions[abs(directions).argmax(axis=0), np.arange(MAX_SCORES)])


def without_idle(scores: Scores, spare: np.ndarray) -> Scores:
    """Less the terms of those `spare` columns that together make next to no difference."""
    if not len(scores):
        return scores
    variances = np.where(spare[scores.columns], scores.spreads.max(axis=1) ** 2, np.inf)
    order, kept = np.argsort(variances, kind="stable"), np.ones(len(spare), np.bool_)
    kept[scores.columns[order[variances[order].cumsum() < IDLE_VARIANCE]]] = False
    return scores.on(kept)


def with_total(scores: Scores, total: float) -> Scores:
    """With weights that sum to about `total`, each to three digits."""
    return scores.weighted(rounded_weights(scores.weights * total / (scores.weights.sum() or 1)))
