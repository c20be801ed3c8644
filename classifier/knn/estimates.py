"""Predict a number: the voters' labels, adjusted for how each differs from the item, and averaged.

The label is the samples' last column, and the score that adjusts is the first.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from classifier.kinds.base import NUMBER, Texts
from classifier.knn.answers import Answers, classify
from classifier.knn.arrays import frozen
from classifier.knn.filters import fewer_copies
from classifier.knn.kernels.means import MEAN, average
from classifier.knn.kernels.vote import Poll
from classifier.knn.ngrams import TextsOf, no_texts
from classifier.knn.samples import Samples
from classifier.knn.scores import NO_SCORES, Scores
from classifier.knn.search import rules
from classifier.knn.settings import Settings
from classifier.knn.split import ROWS, Split
from classifier.knn.threads import in_chunks
from classifier.lazy import lazy

ONE_LABEL = frozen([0], np.int32)  # the `label_rank` of samples whose label is a number
_VOTERS_AT_ONCE = 50_000
_CELLS_AT_ONCE = 2_000_000


class Comparables(NamedTuple):
    """`adjusted` is the label plus its adjustments or, in logarithms, times the exponential of their sum."""

    labels: np.ndarray
    adjusted: np.ndarray
    adjustments: np.ndarray  # [sample, feature's column]


class Estimates:
    """Arrays by item, from the `answers` to those `items`. An item without voters has NaN.

    In logarithms the mean is geometric. Where a voter's label is 0 or less it cannot be, so that item gets
    the plain mean of the same adjusted values. A value is not below 0 unless some sample's label is.
    """

    def __init__(
        self,
        samples: Samples,
        items: np.ndarray,
        answers: Answers,
        scores: Scores = NO_SCORES,
        item_texts: Texts | None = None,
        texts: TextsOf | None = None,
    ):
        self._samples, self._items, self._answers, self._scores = samples, items, answers, scores
        self._item_texts, self._texts = item_texts or {}, texts or no_texts
        self._width = len(samples.types) - len(scores) - 1
        self.logarithmic = scores.logarithmic

    @property
    def values(self) -> np.ndarray:
        return self._means.value

    @property
    def spreads(self) -> np.ndarray:
        """How far the voters' adjusted values lie from their mean, on average."""
        return self._means.spread

    @property
    def geometric(self) -> np.ndarray:
        return self._means.geometric

    @lazy
    def _means(self) -> np.recarray:
        return self.under([self._answers.settings])[0]

    def under(self, variants: Sequence[Settings]) -> np.recarray:
        """MEAN records [variant, item]. The voters of each variant must be among those of the answers."""
        poll = Poll(rules(tuple(variants)), frozen([1 + len(self._samples)], np.int64), ONE_LABEL)
        means, parts = np.empty((len(self._answers), len(variants)), MEAN), list(self._parts())
        floor = 0.0 if self._samples.stats.low[-1] >= 0 else -np.inf

        def work(first: int, last: int) -> None:
            for start, stop in parts[first:last]:
                voters = self._answers.voters(start, stop)
                numbers = self.adjusted(start + voters.items, voters.rows, voters.ids)
                logs = np.full(len(numbers), np.nan)
                if self.logarithmic:
                    np.log(numbers, out=logs, where=numbers > 0)
                by_voter = voters.distances, numbers, logs, np.empty(len(numbers))
                average(poll, self._answers.settings.k, floor, voters.starts, *by_voter, means[start:stop])

        # Texts may come from a database connection, which is for one thread alone.
        in_chunks(work, len(parts), len(parts) if self._item_texts else 1)
        return means.T.view(np.recarray)

    def comparables(self, item: int, ids: np.ndarray) -> Comparables:
        """For any samples, voters or not."""
        ids = np.asarray(ids, np.int64)
        rows = self._samples.rows_of(ids)
        labels, adjustments = self._samples.column(rows, -1), np.zeros((len(ids), self._width))
        if self._scores.unit and len(ids):
            adjustments[:, self._scores.columns] = self._by_term(np.full(len(ids), item), rows, ids)
        return Comparables(labels, self._apply(labels, adjustments.sum(axis=1)), adjustments)

    def adjusted(self, items: np.ndarray, rows: np.ndarray, ids: np.ndarray) -> np.ndarray:
        """The labels of the samples in these rows, each adjusted to the item listed with it."""
        labels = self._samples.column(rows, -1)
        if not self._scores.unit:
            return labels
        totals = self._scores.unit * (self._whole_scores[items] - self._samples.column(rows, self._width))
        partial, step = np.flatnonzero(np.isnan(totals)), max(1, _CELLS_AT_ONCE // self._width)
        for start in range(0, len(partial), step):
            part = partial[start : start + step]
            totals[part] = self._by_term(items[part], rows[part], ids[part]).sum(axis=1)
        return self._apply(labels, totals)

    @lazy
    def _whole_scores(self) -> np.ndarray:
        """The items' scores, or NaN for one that leaves a term blank and must be adjusted term by term."""
        if not np.isnan(self._items[:, : self._width].sum()):
            return self._items[:, self._width].copy()
        partial = np.isnan(self._items.take(self._scores.columns, axis=1)).any(axis=1)
        return np.where(partial, np.nan, self._items[:, self._width])

    def _by_term(self, items: np.ndarray, rows: np.ndarray, ids: np.ndarray) -> np.ndarray:
        """The adjustments [pair, term]."""
        items, item_of = np.unique(items, return_inverse=True)
        rows, firsts, row_of = np.unique(rows, return_index=True, return_inverse=True)
        scores, values = self._scores, self._items[items, : self._width]
        texts = {column: [each[item] for item in items] for column, each in self._item_texts.items()}
        own = np.where(np.isnan(values[:, scores.columns]), np.nan, scores.by_term(values, texts)[:, :, 0])
        theirs = scores.by_term(self._samples.at(rows)[:, : self._width], self._texts(ids[firsts]))[:, :, 0]
        adjustments = scores.unit * (own[item_of] - theirs[row_of])
        adjustments[np.isnan(adjustments)] = 0
        return adjustments

    def _apply(self, labels: np.ndarray, totals: np.ndarray) -> np.ndarray:
        return labels * np.exp(totals) if self.logarithmic else labels + totals

    def _parts(self) -> Iterator[tuple[int, int]]:
        """Ranges of items. Ties can bring any number of voters, and all of a range's are held at once."""
        part = np.cumsum(self._answers.voter_count, dtype=np.int64) // _VOTERS_AT_ONCE
        return pairwise([0, *(np.flatnonzero(np.diff(part)) + 1).tolist(), len(part)])


def left_out(
    samples: Samples,
    ids: np.ndarray,
    settings: Settings,
    weights: np.ndarray,
    scores: Scores,
    split: Split = ROWS,
    texts: TextsOf = no_texts,
    *,
    show: int | None = None,
) -> tuple[Answers, Estimates]:
    """Each of these samples, predicted from those that the split allows. `weights` are of all the columns."""
    items = samples.take(ids)[0]
    where = fewer_copies(items, weights, settings.k)
    answers = classify(
        samples, items, settings, weights, ONE_LABEL, show=show, leave_out=ids, split=split, where=where
    )
    return answers, Estimates(samples, items, answers, scores, texts(ids), texts)


def means_by_variant(
    samples: Samples,
    ids: np.ndarray,
    variants: Sequence[Settings],
    weights: np.ndarray,
    scores: Scores,
    split: Split = ROWS,
    texts: TextsOf = no_texts,
) -> np.recarray:
    """MEAN records [variant, sample left out], under settings that share a metric and scaling."""
    widest = replace(variants[0], k=max(each.k for each in variants), vote="uniform")
    return left_out(samples, ids, widest, weights, scores, split, texts)[1].under(variants)


def with_numbers(samples: Samples, numbers: np.ndarray) -> Samples:
    """With a last column for their labels, which are in order of id."""
    ids = samples.ids()
    values, labels = samples.take(ids)
    return Samples.from_arrays(np.column_stack([values, numbers]), labels, ids, [*samples.types, NUMBER])


def numbers_of(samples: Samples, ids: np.ndarray) -> np.ndarray:
    return samples.column(samples.rows_of(ids), -1)


def warm_up() -> None:
    """Compile the kernel, or load it from the cache."""
    two = np.arange(2)
    samples = Samples.from_arrays(np.eye(2), 0 * two, two, [NUMBER, NUMBER])
    means_by_variant(samples, two, [Settings()], np.array([1.0, 0]), NO_SCORES)
