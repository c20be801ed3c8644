"""Predicts samples from those that a split allows, on the engine's own search, for labels or a number."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from classifier.knn.estimates import means_by_variant, with_numbers
from classifier.knn.kernels.vote import Results
from classifier.knn.ngrams import TextsOf
from classifier.knn.quality.labelled import all_weights, labels_of
from classifier.knn.samples import Samples
from classifier.knn.scores import Scores, rescored
from classifier.knn.search import Search, checked_items
from classifier.knn.settings import MAX_K, Settings
from classifier.knn.split import Split


class Predicted(NamedTuple):
    records: np.recarray  # [variant, sample]: OUTCOME for labels, and MEAN for a number
    shares: list[np.ndarray]  # of the last variant's vote, for each label that was asked for


class Predictor:
    """`samples` have the columns of `scores`. Without a `label_rank`, their last column is the label.

    It predicts under other scores too, from a copy of the samples. It keeps up to `kept` such copies.
    """

    def __init__(
        self, samples: Samples, scores: Scores, label_rank: np.ndarray | None, texts: TextsOf, kept: int = 1
    ):
        self._samples, self._scores, self._label_rank = samples, scores, label_rank
        self._texts, self._kept = texts, kept
        self._copies: dict[int, tuple[Scores, Samples]] = {}

    def truth(self, ids: np.ndarray) -> np.ndarray:
        return labels_of(self._samples, ids, numeric=self._label_rank is None)

    def predict(
        self,
        ids: np.ndarray,
        variants: Sequence[Settings],
        weights: np.ndarray,
        scores: Scores,
        split: Split,
        shares_of: Sequence[int] = (),
    ) -> Predicted:
        """The variants share a metric and a scaling. `weights` are the features'."""
        samples = self._under(variants[0], weights, scores)
        weights = all_weights(samples, weights, scores)
        if self._label_rank is None:
            return Predicted(
                means_by_variant(samples, ids, variants, weights, scores, split, self._texts), []
            )
        search = Search(samples, variants, weights, self._label_rank, split=split)
        votes = min(len(samples.label_counts), MAX_K) if shares_of else 0
        found = search.run(checked_items(samples, samples.take(ids)[0]), ids, votes=votes)
        return Predicted(found.outcomes.T.view(np.recarray), [_shares(label, found) for label in shares_of])

    def _under(self, settings: Settings, weights: np.ndarray, scores: Scores) -> Samples:
        # A text's block depends on the rarities that came with the scores.
        unused = not scores and not any(term.is_text for term in self._scores.terms)
        if unused or scores.terms is self._scores.terms:
            return self._samples
        key = id(scores.terms)
        if key not in self._copies:
            if len(self._copies) >= self._kept:
                self._copies.clear()
            copy = rescored(self._samples, len(weights), scores, self._texts)
            if self._label_rank is None:
                copy = with_numbers(copy, self.truth(copy.ids()))
            self._copies[key] = scores, copy.indexed(settings, all_weights(copy, weights, scores))
        return self._copies[key][1]


def _shares(label: int, found: Results) -> np.ndarray:
    cast = np.arange(found.votes.shape[1]) < found.outcomes["label_count"][:, -1:]
    return found.votes["share"].sum(axis=1, where=cast & (found.votes["label"] == label))
