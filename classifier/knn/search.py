"""Runs the search kernel over a batch of items."""

from collections.abc import Sequence
from copy import copy
from functools import lru_cache, partial

import numpy as np
from numpy.typing import ArrayLike

from classifier.errors import BadInput
from classifier.knn import repeats
from classifier.knn.arrays import frozen, round_up
from classifier.knn.blocks import item_words
from classifier.knn.filters import NO_FILTER, Filter
from classifier.knn.kernels import vote
from classifier.knn.kernels.blocks import Blocks
from classifier.knn.kernels.distance import COSINE, FACTOR
from classifier.knn.kernels.group import ItemBatch
from classifier.knn.kernels.nearest import Found
from classifier.knn.kernels.queue import FEW_ITEMS, SORTED, TAKEN, Queue
from classifier.knn.kernels.search import answer_items
from classifier.knn.kernels.seats import NEIGHBOUR
from classifier.knn.kernels.shortlist import WORTH_GUESSING
from classifier.knn.kernels.sketch import Sketch
from classifier.knn.kernels.subsets import Selection
from classifier.knn.samples import Samples
from classifier.knn.settings import VOTES, Settings
from classifier.knn.sketches import NO_SKETCH
from classifier.knn.split import ROWS, Split
from classifier.knn.threads import CORES, in_threads
from classifier.knn.workspace import Sizes, workspace

_NO_ROWS = frozen([], np.int64)
_NO_SELECTION = Selection(
    frozen(np.empty((0, 2)), np.int64),
    frozen([], np.int32),
    frozen([], np.int32),
    frozen([], np.uint64),
    _NO_ROWS,
    _NO_ROWS,
)
_ROOM_FOR_TIES = 1000
_MANY_ITEMS, _PAIRS_WORTH_PROBING = 64, 5_000_000
_RARELY = 0.05
_CELLS_WORTH_A_THREAD = 20_000_000
# The other threads stop this much early, since waking the caller takes as long.
_CELLS_LEFT_TO_CALLER = 2_000_000
# A few seconds if no sample can be skipped, so that Ctrl-C is noticed.
_CELLS_IN_A_CALL = 10_000_000_000


def checked_items(samples: Samples, items: ArrayLike) -> np.ndarray:
    items = frozen(items, np.float64)
    if items.shape[1:] != samples.types.shape:
        raise ValueError(f"items of shape {items.shape} were given for {len(samples.types)} features")
    return items


@lru_cache(maxsize=256)
def rules(variants: tuple[Settings, ...]) -> np.ndarray:
    return frozen(np.array([(v.k, VOTES.index(v.vote), v.balanced) for v in variants], vote.RULE), vote.RULE)


class Search:
    """One search for each item, then a vote under each variant. The first gives the metric and scaling."""

    def __init__(
        self,
        samples: Samples,
        variants: Sequence[Settings],
        weights: ArrayLike,
        label_rank: ArrayLike,
        nearest: int = 0,
        split: Split = ROWS,
        where: Filter = NO_FILTER,
    ):
        if not len(samples):
            raise BadInput("This dataset has no samples yet, so there is nothing to compare the item with.")
        self.samples, self.relations = samples, split.relations_by_row(samples)
        self.measure, self.where = samples.measure(variants[0], weights), where
        self._settings, self._weights = variants[0], weights
        self.wanted = max(nearest, *[variant.k for variant in variants])
        counts = samples.label_counts
        self.poll = vote.Poll(rules(tuple(variants)), counts, frozen(label_rank, np.int32))
        if len(counts) > len(self.poll.label_rank) and counts[len(self.poll.label_rank) :].any():
            raise ValueError("label_rank does not cover every label")

    def run(
        self, items: np.ndarray, leave_out: np.ndarray | None, *, votes: int = 0, neighbours: int = 0
    ) -> vote.Results:
        """Keeps that many votes and neighbours for each item."""
        if leave_out is not None and len(leave_out) != len(items):
            raise ValueError("leave_out needs one id for each item")
        left_out = _NO_ROWS if leave_out is None else frozen(self.samples.rows_of(leave_out), np.int64)
        alike = None if len(left_out) and neighbours else self._alike(items, left_out)
        if alike:
            items = frozen(items[alike.firsts], np.float64)
            left_out = frozen(left_out[alike.firsts], np.int64) if len(left_out) else left_out
        search = self if neighbours else self._among_distinct
        if search is not self and len(left_out):
            left_out = self.samples.distinct_rows(left_out)
        results = search._run(items, left_out, votes, neighbours)
        return vote.Results(*(each.take(alike.numbers, axis=0) for each in results)) if alike else results

    @property
    def _among_distinct(self) -> "Search":
        """A vote needs only how many copies of a row there are, unless something tells them apart."""
        if not self.samples.body.distinct or len(self.relations) or self.where.copies:
            return self
        search = copy(self)
        search.samples = self.samples.distinct
        search.measure = search.samples.measure(self._settings, self._weights)
        return search

    def _alike(self, items: np.ndarray, left_out: np.ndarray) -> repeats.Repeats | None:
        """The items that must get the same vote. None if too few do for that to pay."""
        if len(items) < _MANY_ITEMS or len(items) * len(self.samples) < _PAIRS_WORTH_PROBING:
            return None
        columns = self.measure.weighted
        if self.where.same:
            columns = np.append(columns, self.where.same)
        if not repeats.often_repeat(items, columns):
            return None
        if not len(left_out):
            return repeats.find(items.take(columns, axis=1))
        if self.where or (left_out < 0).any():
            return None
        keys = [items[:, columns], self.samples.at(left_out)[:, columns]]
        if len(self.relations):
            keys.append(self.relations[left_out])
        return repeats.find(np.column_stack(keys), self.samples.labels_at(left_out))

    def _run(self, items: np.ndarray, left_out: np.ndarray, votes: int, neighbours: int) -> vote.Results:
        count = len(items)
        results = vote.Results(
            np.zeros((count, len(self.poll.rules)), vote.OUTCOME),
            np.empty((count, votes), vote.VOTE),
            np.empty((count, neighbours), NEIGHBOUR),
        )
        measure = self.measure
        for sketch, chosen in self._routes(items):
            searched, selection = self._select(sketch, items)
            batch = ItemBatch(
                measure.rules,
                measure.bounding,
                measure.drift,
                items,
                measure.indexed_form(items) if len(sketch.leaves) else items,
                np.empty((count, sketch.leaves.shape[1]), np.float32),
                np.zeros((count, sketch.coarse.shape[1]), np.uint32),
                item_words(measure.blocks, items),
                left_out,
                selection,
                self._guessed(sketch, leaving_out=len(left_out) > 0),
            )
            self._answer(searched, batch, chosen, results)
        return results

    def _guessed(self, sketch: Sketch, *, leaving_out: bool) -> int:
        """How many samples' bounds give a guess at the reach; 0 if it would often fall short."""
        count, dead = self.wanted + leaving_out, len(self.samples.rows.dead)
        unseen = len(self.relations) or count * dead > _RARELY * len(self.samples)
        return count if count in WORTH_GUESSING and not unseen and self.measure.is_tight(sketch) else 0

    def qualified(self, items: np.ndarray) -> np.ndarray:
        """How many samples pass the filter for each item, counting any that it leaves out."""
        if not self.where:
            return np.full(len(items), len(self.samples))
        body, tail = self.samples.subsets(self.where)
        in_body = body.count(body.of_items(items), self.samples.rows.dead)
        return in_body + tail.count(tail.of_items(items), _NO_ROWS)

    def _select(self, sketch: Sketch, items: np.ndarray) -> tuple[Sketch, Selection]:
        """The sketch to search under the filter, and the samples that qualify for each item."""
        if not self.where:
            return sketch, _NO_SELECTION
        body, tail = self.samples.subsets(self.where)
        wanted = frozen(np.stack([body.of_items(items), tail.of_items(items)], axis=1), np.int64)
        # Wide blocks are stored in the order of the body's own sketch.
        sketch, tree = (
            (sketch, body.tree) if len(self.measure.blocks.spans) else body.index_for(sketch, len(items))
        )
        return sketch, Selection(wanted, body.by_row, tail.by_row, *tree)

    def _routes(self, items: np.ndarray) -> list[tuple[Sketch, np.ndarray]]:
        """Which items go by which sketch. Rotating, and unit length, mix features and can leave none out."""
        best, cosine = self.measure.best, self.measure.metric == COSINE
        fallback = NO_SKETCH if cosine else self.measure.direct
        if best is fallback or not np.isnan(items.sum()):
            return [(best, np.arange(len(items)))]
        mixed = np.flatnonzero(self.measure.params[FACTOR]) if cosine else best.columns
        has_blanks = np.isnan(items)[:, mixed].any(axis=1)
        routes = [(best, np.flatnonzero(~has_blanks)), (fallback, np.flatnonzero(has_blanks))]
        return [(sketch, chosen) for sketch, chosen in routes if len(chosen)]

    def _answer(self, sketch: Sketch, batch: ItemBatch, order: np.ndarray, results: vote.Results) -> None:
        blocks, rows = self.measure.blocks, self.samples.rows
        shape = len(sketch.centre), sketch.leaves.shape[1], len(blocks.spans), len(self.poll.label_counts)

        def answer(batch: ItemBatch, queue: Queue, sizes: Sizes, spare: int) -> int:
            group, arrays, tally = workspace(sizes)
            found, unfinished = Found(self.wanted, *arrays, self.relations), 0
            try:
                while queue.progress[TAKEN] + spare < len(queue.order):
                    unfinished += answer_items(
                        rows, sketch, blocks, batch, queue, spare, group, found, self.poll, tally, results
                    )
            except BaseException:
                # After an error or Ctrl-C, leave the other threads nothing to go on with.
                queue.progress[TAKEN] = len(queue.order)
                raise
            return unfinished

        cells = len(self.samples) * (len(self.samples.types) + 8)
        threads = min(len(order), 1 + len(order) * cells // _CELLS_WORTH_A_THREAD)
        sizes = Sizes(_group_size(sketch, blocks), self.wanted + _ROOM_FOR_TIES, *shape)
        first = partial(answer, batch, _queue(order, len(batch.items), sizes.slots, cells), sizes)
        if sum(in_threads(partial(first, 0), threads, partial(first, _CELLS_LEFT_TO_CALLER // cells))):
            again = _queue(order[results.outcomes["label"][order, 0] == vote.UNFINISHED], 0, 1, cells)
            again.progress[SORTED] = 1
            sizes = Sizes(1, len(self.samples), *shape)
            second = partial(answer, batch._replace(guessed=0), again, sizes, 0)
            in_threads(second, min(threads, len(again.order)))


def _queue(order: np.ndarray, items: int, most_slots: int, cells: int) -> Queue:
    """`items` is the number to place, and `cells` the most that one item's search can read."""
    count = max(len(order), 1)
    # Groups of one size, and as many for each core, finish together.
    slots = -(-count // round_up(-(-count // most_slots), CORES))
    leaves = np.empty(items if count > FEW_ITEMS else 0, np.int64)
    return Queue(order, leaves, np.zeros(4, np.int64), slots, CORES, _CELLS_IN_A_CALL // cells)


def _group_size(sketch: Sketch, blocks: Blocks) -> int:
    """The more axes, the more leaves neighbouring items both visit. These sizes were the quickest."""
    axes = sketch.leaves.shape[1]
    if len(blocks.spans) or (48 <= axes <= 2048 and not len(sketch.rotation)):
        return 128
    return 20 if axes < 48 else 96 if axes < 128 else 32
