"""Runs the search kernel over a batch of items."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from classifier.errors import BadInput
from classifier.knn import repeats
from classifier.knn.arrays import frozen, round_up
from classifier.knn.blocks import item_words
from classifier.knn.filters import NO_FILTER, Filter
from classifier.knn.kernels import vote
from classifier.knn.kernels.blocks import Blocks
from classifier.knn.kernels.distance import COSINE, FACTOR, WEIGHT
from classifier.knn.kernels.group import ItemBatch, Queue
from classifier.knn.kernels.nearest import Found
from classifier.knn.kernels.search import answer_items
from classifier.knn.kernels.seats import NEIGHBOUR
from classifier.knn.kernels.sketch import Sketch
from classifier.knn.kernels.split import ROW_BITS
from classifier.knn.kernels.subsets import BODY, Selection
from classifier.knn.samples import Samples
from classifier.knn.settings import VOTES, Settings
from classifier.knn.sketches import FEW_ITEMS, NO_SKETCH, place_items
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
_TURNS_PER_CORE = 50
_CELLS_WORTH_A_THREAD = 20_000_000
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
        if alike is None:
            return self._run(items, left_out, votes, neighbours)
        chosen, places = np.unique(alike, return_inverse=True)
        left_out = frozen(left_out[chosen], np.int64) if len(left_out) else left_out
        results = self._run(frozen(items[chosen], np.float64), left_out, votes, neighbours)
        return vote.Results(*(each.take(places, axis=0) for each in results))

    def _alike(self, items: np.ndarray, left_out: np.ndarray) -> np.ndarray | None:
        """For each item, the first that must get the same vote. None if too few do for that to pay."""
        if len(items) < _MANY_ITEMS or len(items) * len(self.samples) < _PAIRS_WORTH_PROBING:
            return None
        columns = np.append(np.flatnonzero(self.measure.params[WEIGHT]), np.array(self.where.same, np.int64))
        if not repeats.often_repeat(items, columns):
            return None
        keys = [items[:, columns]]
        if len(left_out):
            if self.where or (left_out < 0).any():
                return None
            keys += [self.samples.at(left_out)[:, columns], self.samples.labels_at(left_out)]
            if len(self.relations):
                keys.append(self.relations[left_out])
        return repeats.first_copies(np.column_stack(keys))

    def _run(self, items: np.ndarray, left_out: np.ndarray, votes: int, neighbours: int) -> vote.Results:
        count = len(items)
        results = vote.Results(
            np.zeros((count, len(self.poll.rules)), vote.OUTCOME),
            np.empty((count, votes), vote.VOTE),
            np.empty((count, neighbours), NEIGHBOUR),
        )
        measure = self.measure
        for sketch, chosen in self._routes(items):
            places, coarse, leaves = place_items(
                sketch, measure.indexed_form(items) if len(sketch.leaves) else items
            )
            words = coarse, item_words(measure.blocks, items)
            searched, selection = self._select(sketch, items)
            batch = ItemBatch(
                measure.rules, measure.bounding, measure.drift, items, places, *words, left_out, selection
            )
            self._answer(searched, batch, _in_order(chosen, leaves, selection), results)
        return results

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
        partial = np.isnan(items)[:, mixed].any(axis=1)
        routes = [(best, np.flatnonzero(~partial)), (fallback, np.flatnonzero(partial))]
        return [(sketch, chosen) for sketch, chosen in routes if len(chosen)]

    def _answer(self, sketch: Sketch, batch: ItemBatch, order: np.ndarray, results: vote.Results) -> None:
        blocks = self.measure.blocks
        # Groups of one size, and as many for each core, finish together.
        groups = round_up(-(-max(len(order), 1) // _group_size(sketch, blocks)), CORES)
        slots = -(-max(len(order), 1) // groups)

        def answer(queue: Queue, slots: int, room: int) -> int:
            sizes = Sizes(slots, room, sketch.leaves.shape[1], len(blocks.spans), len(self.poll.label_counts))
            group, arrays, tally = workspace(sizes)
            found, rows, unfinished = Found(self.wanted, *arrays, self.relations), self.samples.rows, 0
            try:
                while queue.taken[0] < len(queue.order):
                    unfinished += answer_items(
                        rows, sketch, blocks, batch, queue, group, found, self.poll, tally, results
                    )
            finally:
                # After an error or Ctrl-C, leave the other threads nothing to go on with.
                queue.taken[0] = len(queue.order)
            return unfinished

        cells = len(self.samples) * (len(self.samples.types) + 8)
        threads = min(CORES, groups, len(order), 1 + len(order) * cells // _CELLS_WORTH_A_THREAD)
        queue = _queue(order, slots, cells)
        if sum(in_threads(lambda: answer(queue, slots, self.wanted + _ROOM_FOR_TIES), threads)):
            tied = _queue(order[results.outcomes["label"][order, 0] == vote.UNFINISHED], 1, cells)
            in_threads(lambda: answer(tied, 1, len(self.samples)), min(threads, len(tied.order)))


def _queue(order: np.ndarray, slots: int, cells: int) -> Queue:
    """`cells` is the most that one item's search can read."""
    most = max(1, _CELLS_IN_A_CALL // (slots * cells))
    groups = min(max(1, len(order) // (slots * _TURNS_PER_CORE * CORES)), most)
    return Queue(order, np.zeros(1, np.int64), groups * slots, most // groups)


def _group_size(sketch: Sketch, blocks: Blocks) -> int:
    """The more axes, the more leaves neighbouring items both visit. These sizes were the quickest."""
    axes = sketch.leaves.shape[1]
    if len(blocks.spans) or (48 <= axes <= 2048 and not len(sketch.rotation)):
        return 128
    return 4 if axes < 12 else 16 if axes < 48 else 96 if axes < 128 else 32


def _in_order(chosen: np.ndarray, leaves: np.ndarray, selection: Selection) -> np.ndarray:
    """Order the chosen items so that those that follow one another want the same subset and leaves."""
    if len(chosen) <= FEW_ITEMS:
        return chosen
    order = np.sort(leaves[chosen] << 32 | chosen) & ROW_BITS
    if not len(selection.wanted):
        return order
    return order[np.sort(selection.wanted[order, BODY] << 32 | np.arange(len(order))) & ROW_BITS]
