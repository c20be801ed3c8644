"""What each score is made of, in the user's own features."""

from typing import Literal

import numpy as np

from classifier.knn.scores import Term
from classifier.services.quality.results import ScorePart, ScoreSummary
from classifier.services.store.schema import Schema

# A curve that ends up this share of its whole travel from where it began goes one way.
_ONE_WAY = 0.7


def summarise_scores(schema: Schema) -> list[ScoreSummary]:
    """Those that are switched off too."""
    scores, layout = schema.fitted_scores, schema.layout
    if not scores:
        return []
    shares = np.add.reduceat(scores.make_up(len(schema.slots)), layout.starts)
    terms = {int(layout.places[term.column]): term for term in reversed(scores.terms)}
    return [
        ScoreSummary(
            name,
            float(scores.weights[score]),
            [
                ScorePart(schema.names[place], float(shares[place, score]), _trend(terms[place], score))
                for place in np.argsort(-shares[:, score], kind="stable").tolist()
                if shares[place, score]
            ],
        )
        for score, name in enumerate(schema.score_names)
    ]


def _trend(term: Term, score: int) -> Literal["rises", "falls", "bends"] | None:
    if term.nominal:
        return None
    steps = np.diff(term.amounts[:, score])
    if abs(steps.sum()) < _ONE_WAY * abs(steps).sum():
        return "bends"
    return "rises" if steps.sum() > 0 else "falls"
