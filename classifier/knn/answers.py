"""Classify items: the label, the vote and the neighbours."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike

from classifier.knn.kernels import distance, vote
from classifier.knn.samples import Samples
from classifier.knn.search import Search, checked_items
from classifier.knn.settings import MAX_SHOWN, Settings
from classifier.knn.split import ROWS, Split
from classifier.knn.stats import is_constant


class TieRule(IntEnum):
    """What settled a level vote."""

    NONE = vote.NO_TIE
    NEAREST = vote.BY_NEAREST
    COMMONEST = vote.BY_COMMONEST
    ALPHABET = vote.BY_ALPHABET


class Answers:
    """Arrays by item. One that gives no value of positive weight has label -1, no votes and no neighbours.

    Ties can bring any number of labels and voters into a vote. To bound memory, only the usual number is
    kept for each item, and the rare item with more is searched again when it is asked for.
    """

    def __init__(
        self, search: Search, items: np.ndarray, leave_out: np.ndarray | None, k: int, show: int | None
    ):
        self._search, self._items, self._leave_out, self._k, self._show = search, items, leave_out, k, show
        usual = MAX_SHOWN if len(items) <= 100 else 2 * k
        self._results = search.run(
            items,
            leave_out,
            votes=min(usual, len(search.poll.label_counts)),
            neighbours=min(usual, MAX_SHOWN) if show is None else min(show, len(search.samples)),
        )
        self._outcomes = self._results.outcomes[:, 0]
        self.labels: np.ndarray = self._outcomes["label"]
        self.tie_rule: np.ndarray = self._outcomes["tie_rule"]
        self.voter_count: np.ndarray = self._outcomes["voter_count"]
        self.reach: np.ndarray = self._outcomes["reach"]

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def many_tied(self) -> np.ndarray:
        return (self.voter_count > 10 * self._k) & (self.reach > 0)

    def votes(self, item: int) -> tuple[np.ndarray, np.ndarray]:
        """Label codes and their shares: the winner, then by share, then by the alphabet."""
        count = self._outcomes["label_count"][item]
        votes = self._results.votes[item, :count]
        if len(votes) < count:
            votes = self._again(item, votes=count).votes[0]
        labels, shares = votes["label"], votes["share"]
        if count == 1:
            return labels, shares
        order = np.lexsort((self._search.poll.label_rank[labels], -shares, labels != self.labels[item]))
        return labels[order], shares[order]

    def neighbours(self, item: int) -> np.ndarray:
        """NEIGHBOUR records, by distance and then id."""
        shown = self._results.neighbours.shape[1]
        count = min(self.voter_count[item], MAX_SHOWN) if self._show is None else shown
        listed = self._results.neighbours[item, :count]
        if len(listed) < count:
            listed = self._again(item, neighbours=count).neighbours[0]
        if self.labels[item] < 0:
            listed = listed[:0]
        elif self._leave_out is not None:
            listed = listed[: self._outcomes["found_count"][item]]
        return listed

    def nearest(self) -> tuple[np.ndarray, np.ndarray]:
        """Ids and distances [item, show] at once. Every item must have that many neighbours."""
        return self._results.neighbours["id"].copy(), self._results.neighbours["distance"].copy()

    def flat_votes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Starts [item + 1], label codes and shares: each item's votes in turn, in no order within it."""
        votes, counts = self._results.votes, self._outcomes["label_count"]
        starts = np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])
        flat = np.empty(starts[-1], vote.VOTE)
        items, places = np.nonzero(np.arange(votes.shape[1]) < counts[:, None])
        flat[starts[items] + places] = votes[items, places]
        for item in np.flatnonzero(counts > votes.shape[1]).tolist():
            flat[starts[item] : starts[item + 1]] = self._again(item, votes=counts[item]).votes[0]
        return starts, flat["label"], flat["share"]

    def shares(self, label_count: int) -> np.ndarray:
        """Every label's share of the vote: [item, label code]."""
        starts, labels, shares = self.flat_votes()
        dense = np.zeros((len(self), label_count))
        dense[np.repeat(np.arange(len(self)), np.diff(starts)), labels] = shares
        return dense

    def _again(self, item: int, *, votes: int = 0, neighbours: int = 0) -> vote.Results:
        leave_out = None if self._leave_out is None else self._leave_out[[item]]
        items = checked_items(self._search.samples, self._items[[item]])
        return self._search.run(items, leave_out, votes=votes, neighbours=neighbours)


def classify(
    samples: Samples,
    items: ArrayLike,
    settings: Settings,
    weights: ArrayLike,
    label_rank: ArrayLike,
    *,
    show: int | None = None,
    leave_out: ArrayLike | None = None,
    split: Split = ROWS,
) -> Answers:
    """Answer items[m, d], in which NaN is a blank and -1 a nominal value never seen.

    `label_rank` gives each label code its place in the alphabet. `show` lists that many of the nearest
    samples instead of the voters. `leave_out` gives each item the id of a sample that neither votes nor
    counts towards the size of its label; the scales stay those of all the samples. Nor do the samples
    vote that `split` relates to it.
    """
    search = Search(samples, (settings,), weights, label_rank, show or 0, split)
    ids = None if leave_out is None else np.array(leave_out, np.int64)
    return Answers(search, checked_items(samples, items), ids, settings.k, show)


def classify_variants(
    samples: Samples,
    items: ArrayLike,
    variants: Sequence[Settings],
    weights: ArrayLike,
    label_rank: ArrayLike,
    *,
    leave_out: ArrayLike | None = None,
    split: Split = ROWS,
) -> np.recarray:
    """OUTCOME records [variant, item] under settings that share a metric and scaling, from one search."""
    if len({(variant.metric, variant.scaling) for variant in variants}) != 1:
        raise ValueError("the variants must share one metric and one scaling")
    ids = None if leave_out is None else np.asarray(leave_out, np.int64)
    search = Search(samples, variants, weights, label_rank, split=split)
    return search.run(checked_items(samples, items), ids).outcomes.T.view(np.recarray)


def left_out_as_constant(
    samples: Samples, items: ArrayLike, settings: Settings, weights: ArrayLike
) -> np.ndarray:
    """[item, feature]: where an item differs from the one value of a feature that is therefore left out."""
    items, stats = checked_items(samples, items), samples.stats
    if settings.scaling == "none" or not stats.constant.any():
        return np.zeros(items.shape, np.bool_)
    left_out = stats.constant & (stats.count > 0) & ~samples.nominal & (np.asarray(weights) > 0)
    outside = (items < stats.low) | (items > stats.high)
    return left_out & outside & ~is_constant(np.minimum(items, stats.low), np.maximum(items, stats.high))


def gaps(
    samples: Samples, item: ArrayLike, values: ArrayLike, settings: Settings, weights: ArrayLike
) -> np.ndarray:
    """The weighted gaps [row, column] from one item to rows of values: what their distances are made of."""
    params, values = samples.gap_params(settings, weights), checked_items(samples, values)
    padded = np.empty((len(values), params.shape[1]))
    distance.measure_gaps(params, checked_items(samples, np.reshape(item, (1, -1)))[0], values, padded)
    return padded[:, : values.shape[1]]


def feature_gaps(by_column: np.ndarray, metric: str, starts: np.ndarray) -> np.ndarray:
    """Combine gaps [row, column] into one for each feature. `starts` has each feature's first column."""
    combine = {"euclidean": np.hypot, "manhattan": np.add, "chebyshev": np.maximum}[metric]
    return combine.reduceat(by_column, starts, axis=1)
