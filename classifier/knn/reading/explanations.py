"""Why these neighbours, and why this label."""

from math import isnan

import numpy as np

from classifier.kinds.base import Texts
from classifier.knn.answers import TieRule, feature_gaps, gaps
from classifier.knn.estimates import Comparables
from classifier.knn.kernels.distance import FACTOR
from classifier.knn.model import Model
from classifier.knn.reading.results import Adjustment, Note, Part, ScoreDetail, TermDifference
from classifier.knn.settings import Settings

MOST_TERMS = 5
# Texts may have a score for each label. Past this many, only the largest few are parts of their own.
MOST_SCORES, _LARGEST_SCORES = 8, 3
TIE_RULES = {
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


def distance_parts(
    model: Model, settings: Settings, item: np.ndarray, texts: Texts, ids: np.ndarray
) -> list[list[Part]]:
    """For each of these samples, what its distance from the item [column] is made of, largest first."""
    values, _ = model.samples.take(ids)
    # A score is explained as one more feature.
    starts = np.concatenate([model.layout.starts, np.arange(model.width, len(item))])
    weights = np.maximum.reduceat(model.all_weights, starts)
    counted = np.flatnonzero((weights > 0) & ~np.isnan(item[starts]))
    by_column = gaps(model.samples, item, values, settings, model.all_weights)
    by_feature = feature_gaps(by_column, settings.metric, starts)[:, counted]
    names, scales = [*model.names, *model.score_names], _scales(model, settings, starts)
    about = [(names[at], scales[at], float(weights[at])) for at in counted.tolist()]
    scores = (counted[counted >= len(model.names)] - len(model.names)).tolist()
    terms = _terms(model, np.vstack([item, values]), texts, ids) if scores else None
    explained = []
    for number, row in enumerate(by_feature):
        shares = _shares(row, settings.metric).tolist()
        parts = [
            Part(name, gap, share, scale, weight)
            for (name, scale, weight), gap, share in zip(about, row.tolist(), shares, strict=True)
        ]
        if terms is not None:
            own, merged = _largest(dict(zip(scores, parts[-len(scores) :], strict=True)), settings.metric)
            for score, part in own.items():
                pair = item[model.width + score], values[number, model.width + score]
                part.score = _score_detail(model, *pair, terms[0, :, score] - terms[number + 1, :, score])
            parts[-len(scores) :] = [*own.values(), *merged]
        explained.append(sorted(parts, key=lambda part: -part.gap))
    return explained


def adjustments_of(model: Model, comparables: Comparables) -> list[list[Adjustment]]:
    """For each sample, the features that adjust it, largest first."""
    listed = []
    for row in np.add.reduceat(comparables.adjustments, model.layout.starts, axis=1):
        order = np.argsort(-abs(row), kind="stable")[: np.count_nonzero(row)]
        key, sizes = ("factor", np.exp(row[order])) if model.scores.logarithmic else ("amount", row[order])
        pairs = zip(order.tolist(), sizes.tolist(), strict=True)
        listed.append([Adjustment(model.names[place], **{key: size}) for place, size in pairs])
    return listed


def _terms(model: Model, rows: np.ndarray, own: Texts, ids: np.ndarray) -> np.ndarray:
    """[row, place, score]: what each feature adds to each score, for the item and then for these samples."""
    texts = {column: own[column] + theirs for column, theirs in model.texts(ids).items()}
    terms = np.zeros((len(rows), len(model.names), len(model.scores)))
    by_term = model.scores.by_term(rows, texts)
    np.add.at(terms.swapaxes(0, 1), model.layout.places[model.scores.columns], by_term.swapaxes(0, 1))
    return terms


def _largest(by_score: dict[int, Part], metric: str) -> tuple[dict[int, Part], list[Part]]:
    """Those that stay parts of their own, and one that stands for the others, if there are any."""
    if len(by_score) <= MOST_SCORES:
        return by_score, []
    order = sorted(by_score, key=lambda score: -by_score[score].gap)
    rest = [by_score[score] for score in order[_LARGEST_SCORES:]]
    gap = feature_gaps(np.array([[part.gap for part in rest]]), metric, np.zeros(1, np.intp)).item()
    share, weight = sum(part.share for part in rest), max(part.weight for part in rest)
    merged = Part(f"{len(rest):,} other scores", gap, share, None, weight, scores=len(rest))
    return {score: by_score[score] for score in order[:_LARGEST_SCORES]}, [merged]


def _score_detail(model: Model, own: float, other: float, by_place: np.ndarray) -> ScoreDetail:
    if isnan(other):
        return ScoreDetail(float(own), None, [], 0)
    order = np.argsort(-abs(by_place), kind="stable")[: np.count_nonzero(by_place)]
    terms = [TermDifference(model.names[at], float(by_place[at])) for at in order[:MOST_TERMS]]
    return ScoreDetail(float(own), float(other), terms, float(by_place[order[MOST_TERMS:]].sum()))


def _scales(model: Model, settings: Settings, starts: np.ndarray) -> list[float | None]:
    """For each feature and score, from the factors that its columns of positive weight were measured with."""
    weights = model.all_weights
    factors = model.samples.gap_params(settings, weights)[FACTOR, : len(weights)]
    least = np.minimum.reduceat(np.where(weights > 0, factors, np.inf), starts).tolist()
    most, heaviest = (np.maximum.reduceat(each, starts).tolist() for each in (factors, weights))
    return [
        weight / high if 0 < low == high else None
        for weight, low, high in zip(heaviest, least, most, strict=True)
    ]


def _shares(row: np.ndarray, metric: str) -> np.ndarray:
    """Each gap's part in the distance: of the sum of squares, of the sum, or of being the largest."""
    if not row.any():
        return row
    relative = row / row.max()
    parts = {"euclidean": relative**2, "chebyshev": np.floor(relative)}.get(metric, relative)
    return parts / parts.sum()
