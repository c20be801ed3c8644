"""A dataset's scores as they are shown to others."""

from dataclasses import replace

import numpy as np

from classifier.knn.ngrams import absent_ngrams
from classifier.knn.score_definitions import ScoresDefinition
from classifier.knn.scores import Term
from classifier.services.arrays import snapshots
from classifier.services.store.schema import Schema
from classifier.services.store.scores import describe_scores

_READ_AT_ONCE = 2000


def shown_scores(schema: Schema) -> ScoresDefinition:
    """Without the values and n-grams that only deleted samples had. Call it in the schema's own read."""
    scores = schema.fitted_scores
    terms = tuple(
        term.at_points(_in_use(schema, term)) if term.nominal or term.is_text else term
        for term in scores.terms
    )
    return describe_scores(schema, replace(scores, terms=terms))


def _in_use(schema: Schema, term: Term) -> np.ndarray:
    """Which of the term's points some sample has."""
    snapshot = snapshots.current(schema.dataset)
    if term.nominal:
        return np.isin(term.points, np.flatnonzero(snapshot.samples.code_counts(term.column)))
    ids, unmet = snapshot.samples.ids(), term.points
    for start in range(0, len(ids), _READ_AT_ONCE):
        if not len(unmet):
            break
        unmet = absent_ngrams(unmet, snapshot.texts(ids[start : start + _READ_AT_ONCE])[term.column])
    return ~np.isin(term.points, unmet)
