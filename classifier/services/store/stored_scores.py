"""Scores as they are stored. Values and labels go by id, since an erased one's code is given out again."""

import numpy as np
from msgspec import Struct, json

from classifier.knn.score_definitions import BlockDefinition, nominal_term
from classifier.knn.scores import GONE, NO_SCORES, Scores, Term
from classifier.models import Category, Dataset, Label
from classifier.models.datasets import Formula


class _StoredTerm(Struct, omit_defaults=True):
    slot: int
    nominal: bool
    points: list[float]  # numbers, or the ids of nominal values
    amounts: list[list[float]]
    spreads: list[float]
    block: BlockDefinition | None = None


class StoredScores(Struct, omit_defaults=True):
    terms: list[_StoredTerm]
    weights: list[float]
    labels: list[int | None]
    unit: float = 0.0
    logarithmic: bool = False


class ScoreCodec:
    """Between the stored JSON, and Scores whose terms have a feature's slot in place of its column."""

    def __init__(self, dataset: Dataset):
        values = Category.objects.filter(feature__dataset=dataset).values_list("pk", "feature__slot", "code")
        self._values, self._labels = values, Label.objects.filter(dataset=dataset).values_list("pk", "code")

    def encode(self, scores: Scores) -> str:
        if not scores:
            return ""
        ids = {(slot, code): pk for pk, slot, code in self._values}
        terms = [_encode_term(term, ids) for term in scores.terms]
        label_ids = {code: pk for pk, code in self._labels}
        labels = [label_ids.get(code) for code in scores.labels.tolist()]
        stored = StoredScores(terms, scores.weights.tolist(), labels, scores.unit, scores.logarithmic)
        return json.encode(stored).decode()

    def decode(self, stored: str) -> Scores:
        if not stored:
            return NO_SCORES
        scores = json.decode(stored, type=StoredScores)
        codes = {pk: code for pk, _, code in self._values}
        label_codes: dict[int | None, int] = dict(self._labels)
        labels = [label_codes.get(pk, GONE) for pk in scores.labels]
        terms = tuple(_decode_term(each, codes) for each in scores.terms)
        return Scores(
            terms, np.array(scores.weights), np.array(labels, np.int64), scores.unit, scores.logarithmic
        )


def _encode_term(term: Term, ids: dict[tuple[int, int], int]) -> _StoredTerm:
    if block := BlockDefinition.of(term):
        return _StoredTerm(term.column, False, [], [], term.spreads.tolist(), block)
    points = term.points.tolist()
    listed = [ids.get((term.column, code), 0) for code in points] if term.nominal else points
    return _StoredTerm(term.column, term.nominal, listed, term.amounts.tolist(), term.spreads.tolist())


def _decode_term(term: _StoredTerm, codes: dict[int, int]) -> Term:
    amounts, spreads = np.array(term.amounts), np.array(term.spreads)
    if term.block:
        return term.block.term(term.slot, spreads)
    if term.nominal:
        return nominal_term(term.slot, [codes.get(int(pk), GONE) for pk in term.points], amounts, spreads)
    return Term(term.slot, False, np.array(term.points), amounts, spreads)


def load_scores(dataset: Dataset) -> Scores:
    """By slot, and whether or not they are switched on."""
    if not dataset.scores_stamp:
        return NO_SCORES
    return ScoreCodec(dataset).decode(Formula.objects.get(dataset=dataset).scores)
