"""Scores as they are stored. Values and labels go by id, since an erased one's code is given out again."""

import numpy as np
from msgspec import Struct, json

from classifier.knn.scores import GONE, NO_SCORES, Scores, Term
from classifier.models import Category, Dataset, Label
from classifier.models.datasets import Formula


class _StoredTerm(Struct):
    slot: int
    nominal: bool
    points: list[float]  # numbers, or the ids of nominal values
    amounts: list[list[float]]
    spreads: list[float]


class _StoredScores(Struct):
    terms: list[_StoredTerm]
    weights: list[float]
    labels: list[int | None]


class ScoreCodec:
    """Between the stored JSON, and Scores whose terms have a feature's slot in place of its column."""

    def __init__(self, dataset: Dataset):
        values = Category.objects.filter(feature__dataset=dataset).values_list("pk", "feature__slot", "code")
        self._values, self._labels = values, Label.objects.filter(dataset=dataset).values_list("pk", "code")

    def encode(self, scores: Scores) -> str:
        if not scores:
            return ""
        ids = {(slot, code): pk for pk, slot, code in self._values}
        terms = []
        for slot, nominal, points, amounts, spreads in scores.terms:
            listed = [ids.get((slot, code), 0) for code in points.tolist()] if nominal else points.tolist()
            terms.append(_StoredTerm(slot, nominal, listed, amounts.tolist(), spreads.tolist()))
        label_ids = {code: pk for pk, code in self._labels}
        labels = [label_ids.get(code) for code in scores.labels.tolist()]
        return json.encode(_StoredScores(terms, scores.weights.tolist(), labels)).decode()

    def decode(self, stored: str) -> Scores:
        if not stored:
            return NO_SCORES
        scores = json.decode(stored, type=_StoredScores)
        codes = {pk: code for pk, _, code in self._values}
        label_codes: dict[int | None, int] = dict(self._labels)
        labels = [label_codes.get(pk, GONE) for pk in scores.labels]
        terms = tuple(_decode_term(each, codes) for each in scores.terms)
        return Scores(terms, np.array(scores.weights), np.array(labels))


def _decode_term(term: _StoredTerm, codes: dict[int, int]) -> Term:
    amounts, spreads = np.array(term.amounts), np.array(term.spreads)
    if term.nominal:
        return nominal_term(term.slot, [codes.get(int(pk), GONE) for pk in term.points], amounts, spreads)
    return Term(term.slot, False, np.array(term.points), amounts, spreads)


def nominal_term(column: int, codes: list[int], amounts: np.ndarray, spreads: np.ndarray) -> Term:
    """Negative codes are of values that the dataset lacks, and are passed over."""
    points, places = np.unique(np.array(codes, np.float64), return_index=True)
    known = points >= 0
    return Term(column, True, points[known], amounts[places[known]], spreads)


def load_scores(dataset: Dataset) -> Scores:
    """By slot, and whether or not they are switched on."""
    if not dataset.scores_stamp:
        return NO_SCORES
    return ScoreCodec(dataset).decode(Formula.objects.get(dataset=dataset).scores)
