"""Why these neighbours, and why this label."""

import numpy as np
from numpy.typing import NDArray

from classifier.knn.answers import TieRule, feature_gaps, gaps
from classifier.knn.kernels.distance import FACTOR
from classifier.knn.settings import Settings
from classifier.services.answering.results import Answer, Note, Part
from classifier.services.arrays.snapshots import Snapshot

_TIE_RULES = {
    TieRule.NEAREST: Note("nearest_voter", "The vote was level, so the label with the nearest voter won."),
    TieRule.COMMONEST: Note(
        "more_samples",
        "The vote was level, and so were the nearest voters, so the label with more samples won.",
    ),
    TieRule.ALPHABET: Note(
        "alphabet",
        "The vote, the nearest voters and the labels' sizes were level, so the first in the alphabet won.",
    ),
}


def explain(answer: Answer, snapshot: Snapshot, item: NDArray[np.float64], tie_rule: int) -> None:
    """Add `tie_rule` to the answer, and to each neighbour its `parts`, largest first."""
    answer.tie_rule = _TIE_RULES.get(TieRule(tie_rule))
    schema, neighbours, settings = snapshot.schema, answer.neighbours or [], answer.settings
    values, _ = snapshot.samples.take(np.array([each.id for each in neighbours], np.int64))
    counted = np.flatnonzero(((schema.weights > 0) & ~np.isnan(item))[schema.layout.starts])
    by_column = gaps(snapshot.samples, item, values, settings, schema.weights)
    by_feature = feature_gaps(by_column, settings.metric, schema.layout.starts)
    scales = _scales(snapshot, settings)
    about = [(schema.names[at], scales[at], schema.features[at].weight) for at in counted.tolist()]
    for neighbour, row in zip(neighbours, by_feature[:, counted], strict=True):
        shares = _shares(row, settings.metric)
        parts = [
            Part(name, gap, share, scale, weight)
            for (name, scale, weight), gap, share in zip(about, row.tolist(), shares.tolist(), strict=True)
        ]
        neighbour.parts = sorted(parts, key=lambda part: -part.gap)


def _scales(snapshot: Snapshot, settings: Settings) -> list[float | None]:
    """By place, from the factors that the distances were measured with."""
    weights, starts = snapshot.schema.weights, snapshot.schema.layout.starts
    factors = snapshot.samples.gap_params(settings, weights)[FACTOR, : len(weights)]
    least, most = (each.reduceat(factors, starts).tolist() for each in (np.minimum, np.maximum))
    return [
        weight / high if 0 < low == high else None
        for weight, low, high in zip(weights[starts].tolist(), least, most, strict=True)
    ]


def _shares(row: NDArray[np.float64], metric: str) -> NDArray[np.float64]:
    """Each gap's part in the distance: of the sum of squares, of the sum, or of being the largest."""
    if not row.any():
        return row
    relative = row / row.max()
    parts = {"euclidean": relative**2, "manhattan": relative, "chebyshev": np.floor(relative)}[metric]
    return parts / parts.sum()
