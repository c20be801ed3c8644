"""What each score, and the weight of each date, is made of, in the user's own words."""

from typing import Literal

import numpy as np

from classifier.kinds.date import PART_NAMES, Date
from classifier.kinds.numeric import Numeric
from classifier.knn.scores import Term
from classifier.services.quality.results import ScorePart, ScoreSummary
from classifier.services.store.schema import Schema

# A curve that ends up this share of its whole travel from where it began goes one way.
_ONE_WAY = 0.7


def summarise_scores(schema: Schema) -> list[ScoreSummary]:
    """Those that are switched off too."""
    scores, layout = schema.fitted_scores, schema.layout
    if not len(scores):
        return []
    shares = np.add.reduceat(scores.make_up(len(schema.slots)), layout.starts)
    terms = {int(layout.places[term.column]): term for term in scores.terms}
    # A date has several terms, of which no one says how the score goes.
    numbers = {place for place in terms if type(schema.kinds[place]) is Numeric}
    return [
        ScoreSummary(
            name,
            float(scores.weights[score]),
            [
                ScorePart(
                    schema.names[place],
                    float(shares[place, score]),
                    _trend(terms[place], score) if place in numbers else None,
                )
                for place in np.argsort(-shares[:, score], kind="stable").tolist()
                if shares[place, score]
            ],
        )
        for score, name in enumerate(schema.score_names)
    ]


def part_weights(schema: Schema, place: int, weights: np.ndarray) -> dict[str, float]:
    """By name, those of a date's parts that count. `weights` go by column."""
    if not isinstance(kind := schema.kinds[place], Date):
        return {}
    own = weights[schema.layout.columns(place)].tolist()
    return {
        PART_NAMES[part]: float(f"{weight:.12g}")
        for part, weight in zip(kind.parts, own, strict=True)
        if weight
    }


def _trend(term: Term, score: int) -> Literal["rises", "falls", "bends"]:
    steps = np.diff(term.amounts[:, score])
    if abs(steps.sum()) < _ONE_WAY * abs(steps).sum():
        return "bends"
    return "rises" if steps.sum() > 0 else "falls"
