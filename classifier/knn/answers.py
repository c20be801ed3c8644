"""Classify items: the label, the vote and the neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from classifier.knn import columns, repeats
from classifier.knn.arrays import frozen
from classifier.knn.filters import NO_FILTER, Filter
from classifier.knn.kernels import distance, vote
from classifier.knn.kernels.seats import NEIGHBOUR
from classifier.knn.samples import Samples
from classifier.knn.search import Search, checked_items
from classifier.knn.settings import MAX_SHOWN, Settings
from classifier.knn.split import ROWS, Split
from classifier.knn.stats import is_constant
from classifier.lazy import lazy

_ALL = slice(None)
_WITHOUT_ROW = NEIGHBOUR[["id", "label", "distance", "seat", "vote"]]
# Label codes with their shares: the winner, then by share, then by the alphabet.
RankedVote = tuple[tuple[int, float], ...]


class TieRule(IntEnum):
    """What settled a level vote."""

    NONE = vote.NO_TIE
    NEAREST = vote.BY_NEAREST
    COMMONEST = vote.BY_COMMONEST
    ALPHABET = vote.BY_ALPHABET


@dataclass(frozen=True)
class Voters:
    """The voters of each item in turn, nearest first. Those level with the k-th are in no order."""

    starts: np.ndarray  # [item + 1]
    rows: np.ndarray  # for `Samples.at` and `Samples.column`
    ids: np.ndarray
    distances: np.ndarray
    seats: np.ndarray
    votes: np.ndarray  # an item's add up to 1

    @lazy
    def items(self) -> np.ndarray:
        """The item of each voter."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))


class Answers:
    """Arrays by item.

    An item has label -1, no votes and no neighbours if it gives no value of positive weight, or if no sample
    qualifies for it.

    Ties can bring any number of labels and voters into a vote. To bound memory, only the usual number is
    kept for each item, and the rare item with more is searched again when it is asked for.
    """

    def __init__(
        self,
        search: Search,
        items: np.ndarray,
        leave_out: np.ndarray | None,
        settings: Settings,
        show: int | None,
    ):
        self._search, self._items, self._leave_out = search, items, leave_out
        self.settings, self._show = settings, show
        usual = MAX_SHOWN if len(items) <= 100 else 2 * settings.k
        self._shown = min(usual, MAX_SHOWN) if show is None else min(show, len(search.samples))
        # Samples whose label is a number have one label code, and their answer is made from all the voters.
        needed = min(2 * settings.k, MAX_SHOWN) if len(search.poll.label_rank) == 1 else 0
        self._results = search.run(
            items,
            leave_out,
            votes=min(usual, len(search.poll.label_counts)),
            neighbours=max(self._shown, needed),
        )
        self._outcomes = self._results.outcomes[:, 0]
        self.labels: np.ndarray = self._outcomes["label"].astype(np.intp)
        self.tie_rule: np.ndarray = self._outcomes["tie_rule"]
        self.voter_count: np.ndarray = self._outcomes["voter_count"]
        self.reach: np.ndarray = self._outcomes["reach"]

    def __len__(self) -> int:
        return len(self.labels)

    @lazy
    def qualified(self) -> np.ndarray:
        """How many samples pass the filter."""
        return self._search.qualified(self._items)

    @lazy
    def many_tied(self) -> np.ndarray:
        return (self.voter_count > 10 * self.settings.k) & (self.reach > 0)

    def unlike(self) -> tuple[np.ndarray, np.ndarray]:
        """Fewer items that stand for all, and for each item its place among them.

        Most votes are unanimous, and those are alike if they have the same label and number of voters.
        """
        keys = self.voter_count.astype(np.int64) << 32 | (self.labels + 1)
        (divided,) = (self._outcomes["label_count"] > 1).nonzero()
        keys[divided] = ~divided
        alike = repeats.find(keys.view(np.float64)[:, None])
        assert alike
        return alike

    @lazy
    def ranked_votes(self) -> list[RankedVote]:
        return self.ranked_votes_of(np.arange(len(self)))

    def ranked_votes_of(self, items: np.ndarray) -> list[RankedVote]:
        winners = self.labels[items]
        # Unanimous votes need no sorting.
        ranked: list[RankedVote] = [((code, 1.0),) if code >= 0 else () for code in winners.tolist()]
        (divided,) = (self._outcomes["label_count"][items] > 1).nonzero()
        if len(divided):
            starts, codes, shares = self.flat_votes(items[divided])
            places = divided.repeat(starts[1:] - starts[:-1])
            rank = self._search.poll.label_rank[codes]
            order = np.lexsort((rank, -shares, codes != winners[places], places))
            pairs = tuple(zip(codes[order].tolist(), shares[order].tolist(), strict=True))
            for place, (start, stop) in zip(divided.tolist(), pairwise(starts.tolist()), strict=True):
                ranked[place] = pairs[start:stop]
        return ranked

    def votes(self, item: int) -> tuple[np.ndarray, np.ndarray]:
        """One of `ranked_votes`, as label codes and shares."""
        ranked = np.array(list(self.ranked_votes[item]), vote.VOTE)
        return ranked["label"], ranked["share"]

    def neighbours(self, item: int) -> np.ndarray:
        """Records of id, label, distance, seat and vote, by distance and then id."""
        count = min(self.voter_count[item], MAX_SHOWN) if self._show is None else self._shown
        listed = self._results.neighbours[item, :count]
        if len(listed) < count:
            listed = self._again([item], neighbours=count).neighbours[0]
        return listed[: self._outcomes["found_count"][item]].view(_WITHOUT_ROW)

    def nearest(self) -> tuple[np.ndarray, np.ndarray]:
        """Ids and distances [item, show] at once. Where an item has fewer, the rest are -1 and NaN."""
        listed = self._results.neighbours[:, : self._shown]
        found = np.arange(listed.shape[1]) < self._outcomes["found_count"][:, None]
        return np.where(found, listed["id"], -1), np.where(found, listed["distance"], np.nan)

    def voters(self, start: int = 0, stop: int | None = None) -> Voters:
        """All the voters of the items from `start` to `stop`."""
        starts, listed = self._all_found(slice(start, stop))
        voting = listed["vote"] > 0
        if not voting.all():
            starts, listed = np.append(0, voting.cumsum())[starts], listed[voting]
        return Voters(starts, *(listed[name].copy() for name in ("row", "id", "distance", "seat", "vote")))

    def _all_found(self, items: slice) -> tuple[np.ndarray, np.ndarray]:
        """Starts [item + 1], and the NEIGHBOUR records of each item in turn, with every tie."""
        counts, kept = self._outcomes["found_count"][items], self._results.neighbours[items]
        starts = np.append(0, counts.cumsum(dtype=np.int64))
        flat = np.empty(starts[-1], NEIGHBOUR)
        # Items with about as many ties are searched again together.
        sizes = np.where(counts > kept.shape[1], np.frexp(counts)[1], 0)
        for size in np.flatnonzero(np.bincount(sizes)):
            chosen = np.flatnonzero(sizes == size)
            own, listed, lines = counts[chosen], kept, chosen
            if size:
                again = np.arange(len(self))[items][chosen]
                listed, lines = self._again(again, neighbours=own.max()).neighbours, np.arange(len(chosen))
            taken = listed.reshape(-1).take(_spans(lines * listed.shape[1], own))
            if len(chosen) == len(counts):
                return starts, taken
            flat.put(_spans(starts[chosen], own), taken)
        return starts, flat

    def flat_votes(self, items: np.ndarray | slice = _ALL) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Starts [item + 1], label codes and shares: each item's votes in turn, in no order within it."""
        votes, counts = self._results.votes[items], self._outcomes["label_count"][items]
        starts = np.zeros(len(counts) + 1, np.int64)
        counts.cumsum(out=starts[1:])
        flat = np.empty(starts[-1], vote.VOTE)
        lines, places = (np.arange(votes.shape[1]) < counts[:, None]).nonzero()
        flat[starts[lines] + places] = votes[lines, places]
        if len(lines) < len(flat):
            (cut,) = (counts > votes.shape[1]).nonzero()
            for line, item in zip(cut, np.arange(len(self))[items][cut], strict=True):
                flat[starts[line] : starts[line + 1]] = self._again([item], votes=counts[line]).votes[0]
        return starts, flat["label"], flat["share"]

    def shares(self, places: np.ndarray) -> np.ndarray:
        """Every label's share of the vote: [item, place]. `places` gives each label code its own."""
        starts, labels, shares = self.flat_votes()
        dense = np.zeros((len(self), len(places)))
        dense[np.repeat(np.arange(len(self)), np.diff(starts)), places[labels]] = shares
        return dense

    def _again(self, items: list[int] | np.ndarray, *, votes: int = 0, neighbours: int = 0) -> vote.Results:
        leave_out = None if self._leave_out is None else self._leave_out[items]
        values = frozen(self._items[items], np.float64)
        return self._search.run(values, leave_out, votes=votes, neighbours=neighbours)


def _spans(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """That many numbers from each start in turn."""
    return np.repeat(starts - counts.cumsum() + counts, counts) + np.arange(counts.sum())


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
    where: Filter = NO_FILTER,
) -> Answers:
    """Answer items[m, d], in which NaN is a blank and -1 a nominal value never seen.

    `label_rank` gives each label code its place in the alphabet. `show` lists that many of the nearest
    samples instead of the voters. `leave_out` gives each item the id of a sample that neither votes nor
    counts towards the size of its label; the scales stay those of all the samples. Nor do the samples
    vote that `split` relates to it, nor those that fail the filter `where`.
    """
    search = Search(samples, (settings,), weights, label_rank, show or 0, split, where)
    ids = None if leave_out is None else np.array(leave_out, np.int64)
    return Answers(search, checked_items(samples, items), ids, settings, show)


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
    left_out = stats.constant & (stats.count > 0) & samples.numeric & (np.asarray(weights) > 0)
    outside = (items < stats.low) | (items > stats.high)
    return left_out & outside & ~is_constant(np.minimum(items, stats.low), np.maximum(items, stats.high))


def gaps(
    samples: Samples, item: ArrayLike, values: ArrayLike, settings: Settings, weights: ArrayLike
) -> np.ndarray:
    """The weighted gaps [row, column] from one item to rows of values: what their distances are made of.

    A block's gap is in its first column, and the others are 0.
    """
    measure, values = samples.measure(settings, weights), checked_items(samples, values)
    padded = np.empty((len(values), measure.params.shape[1]))
    distance.measure_gaps(measure.rules, checked_items(samples, np.reshape(item, (1, -1)))[0], values, padded)
    for block in columns.blocks(samples.types):
        gap = np.linalg.norm(padded[:, block], axis=1)
        padded[:, block] = 0
        padded[:, block.start] = gap
    return padded[:, : values.shape[1]]


def feature_gaps(by_column: np.ndarray, metric: str, starts: np.ndarray) -> np.ndarray:
    """Combine gaps [row, column] into one for each feature. `starts` has each feature's first column."""
    combine = {"euclidean": np.hypot, "manhattan": np.add, "chebyshev": np.maximum, "cosine": np.add}[metric]
    return combine.reduceat(by_column, starts, axis=1)
