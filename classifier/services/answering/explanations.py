"""Why these neighbours, and why this label."""

from math import isnan

import numpy as np
from numpy.typing import NDArray

from classifier.knn.answers import TieRule, feature_gaps, gaps
from classifier.knn.kernels.distance import FACTOR
from classifier.knn.settings import Settings
from classifier.services.answering.results import Answer, Note, Part, ScoreDetail, TermDifference
from classifier.services.arrays.snapshots import Snapshot
from classifier.services.store.schema import Schema

MOST_TERMS = 5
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
    item, weights, width = snapshot.scored(item[None])[0], schema.all_weights, len(schema.slots)
    # A score is explained as one more feature.
    starts = np.concatenate([schema.layout.starts, np.arange(width, len(weights))])
    counted = np.flatnonzero(((weights > 0) & ~np.isnan(item))[starts])
    by_feature = feature_gaps(
        gaps(snapshot.samples, item, values, settings, weights), settings.metric, starts
    )
    names, scales = [*schema.names, *schema.score_names], _scales(snapshot, settings, starts)
    about = [(names[at], scales[at], float(weights[starts[at]])) for at in counted.tolist()]
    for neighbour, sample, row in zip(neighbours, values, by_feature[:, counted], strict=True):
        shares = _shares(row, settings.metric)
        parts = [
            Part(name, gap, share, scale, weight)
            for (name, scale, weight), gap, share in zip(about, row.tolist(), shares.tolist(), strict=True)
        ]
        for part, detail in zip(
            reversed(parts), reversed(_score_details(schema, item, sample)), strict=False
        ):
            part.score = detail
        neighbour.parts = sorted(parts, key=lambda part: -part.gap)


def _score_details(schema: Schema, item: np.ndarray, sample: np.ndarray) -> list[ScoreDetail]:
    """One for each score that the item has."""
    scores, width = schema.scores, len(schema.slots)
    if not scores:
        return []
    differences = np.zeros((len(schema.features), len(scores)))
    np.add.at(
        differences,
        schema.layout.places[scores.columns],
        np.subtract(*scores.by_term(np.stack([item, sample]))),
    )
    details = []
    for own, other, by_place in zip(
        item[width:].tolist(), sample[width:].tolist(), differences.T, strict=True
    ):
        if not (isnan(own) or isnan(other)):
            order = np.argsort(-abs(by_place), kind="stable")[: np.count_nonzero(by_place)]
            terms = [TermDifference(schema.names[at], float(by_place[at])) for at in order[:MOST_TERMS]]
            details.append(ScoreDetail(own, other, terms, float(by_place[order[MOST_TERMS:]].sum())))
        elif not isnan(own):
            details.append(ScoreDetail(own, None, [], 0))
    return details


def _scales(snapshot: Snapshot, settings: Settings, starts: np.ndarray) -> list[float | None]:
    """For each feature and score, from the factors that the distances were measured with."""
    weights = snapshot.schema.all_weights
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
