"""Runs the search kernel over a batch of items."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from classifier.errors import BadInput
from classifier.knn.arrays import frozen
from classifier.knn.kernels import vote
from classifier.knn.kernels.distance import TERM_ROWS
from classifier.knn.kernels.nearest import Found
from classifier.knn.kernels.search import MAX_LEVELS, Batch, Group, answer_items, locate_items
from classifier.knn.kernels.sketch import FAN, GAUGE, PROBE_ROWS, Sketch
from classifier.knn.samples import Samples
from classifier.knn.settings import Settings
from classifier.knn.sketches import work_space
from classifier.knn.threads import CORES, in_chunks

_NO_ROWS = frozen([], np.int64)
_ROOM_FOR_TIES = 1000
SEATS = None
SORT = True


def checked_items(samples: Samples, items: ArrayLike) -> np.ndarray:
    items = frozen(items, np.float64)
    if items.shape[1:] != samples.nominal.shape:
        raise ValueError(f"items of shape {items.shape} were given for {len(samples.nominal)} features")
    return items


@lru_cache(maxsize=256)
def _rules(variants: tuple[Settings, ...]) -> np.ndarray:
    return frozen(np.array([(v.k, v.vote == "distance", v.balanced) for v in variants], vote.RULE), vote.RULE)


class Search:
    """One search for each item, then a vote under each variant. The first gives the metric and scaling."""

    def __init__(
        self,
        samples: Samples,
        variants: Sequence[Settings],
        weights: ArrayLike,
        label_rank: ArrayLike,
        nearest: int = 0,
    ):
        if not len(samples):
            raise BadInput("This dataset has no samples yet, so there is nothing to compare the item with.")
        self.samples = samples
        self.plan = samples.plan(variants[0], weights)
        self.wanted = max(nearest, *[variant.k for variant in variants])
        counts = samples.label_counts
        self.poll = vote.Poll(_rules(tuple(variants)), counts, frozen(label_rank, np.int32))
        if len(counts) > len(self.poll.label_rank) and counts[len(self.poll.label_rank) :].any():
            raise ValueError("label_rank does not cover every label")

    def run(
        self, items: np.ndarray, leave_out: np.ndarray | None, *, votes: int = 0, neighbours: int = 0
    ) -> vote.Results:
        """Keeps that many votes and neighbours for each item."""
        count = len(items)
        if leave_out is not None and len(leave_out) != count:
            raise ValueError("leave_out needs one id for each item")
        left_out = _NO_ROWS if leave_out is None else frozen(self.samples.rows_of(leave_out), np.int64)
        batch = Batch(self.plan.metric, self.plan.ruler, items, left_out)
        results = vote.Results(
            np.zeros((count, len(self.poll.rules)), vote.OUTCOME),
            np.empty((count, votes), vote.VOTE),
            np.empty((count, neighbours), vote.NEIGHBOUR),
        )
        for sketch, order in self._routes(items):
            self._run_route(sketch, batch, order, results)
        return results

    def _routes(self, items: np.ndarray) -> list[tuple[Sketch, np.ndarray]]:
        """Which items go by which sketch. A rotated one mixes the features, so it cannot leave one out."""
        best, direct = self.plan.best, self.plan.direct
        if best is direct or not np.isnan(items.sum()):
            return [(best, np.arange(len(items)))]
        partial = np.isnan(items[:, best.columns]).any(axis=1)
        return [(best, np.flatnonzero(~partial)), (direct, np.flatnonzero(partial))]

    def _run_route(self, sketch: Sketch, batch: Batch, order: np.ndarray, results: vote.Results) -> None:
        if len(order) > 16 and len(sketch.leaves) > FAN and SORT:
            order = _by_leaf(sketch, batch, order)
        seats = min(len(order), _seats(sketch)) or 1

        def answer(part: np.ndarray, seats: int, room: int) -> int:
            found = Found(
                self.wanted,
                np.empty((seats, room)),
                np.empty((seats, room), np.int64),
                np.empty(seats, np.int64),
                np.empty(seats),
                np.empty(seats, np.int64),
            )
            tally = np.zeros(len(self.poll.label_counts), vote.TALLY)
            group = _group(sketch, batch, seats)
            return answer_items(
                self.samples.rows, sketch, batch, part, group, found, self.poll, tally, results
            )

        def work(start: int, stop: int) -> None:
            part = order[start:stop]
            if answer(part, seats, self.wanted + _ROOM_FOR_TIES):
                answer(part[results.outcomes["label"][part, 0] == vote.UNFINISHED], 1, len(self.samples))

        cells = len(self.samples) * (len(self.samples.nominal) + 8)
        chunk = max(len(order) // (12 * CORES), 4_000_000 // cells)
        in_chunks(work, len(order), -(-max(chunk, 1) // seats) * seats)


def _seats(sketch: Sketch) -> int:
    return SEATS or (4 if sketch.leaves.shape[1] < 12 else 16 if sketch.leaves.shape[1] < 48 else 96)


def _group(sketch: Sketch, batch: Batch, seats: int) -> Group:
    return Group(
        np.empty((seats, TERM_ROWS, batch.ruler.shape[1])),
        np.empty((seats, PROBE_ROWS, sketch.leaves.shape[1]), np.float32),
        np.empty(seats, GAUGE),
        work_space(sketch),
        np.empty((MAX_LEVELS, seats + 1, FAN), np.float32),
        np.empty((MAX_LEVELS, 2), np.int64),
    )


def _by_leaf(sketch: Sketch, batch: Batch, order: np.ndarray) -> np.ndarray:
    """Items that follow one another then want the same leaves, which are still in the processor's cache."""
    leaves = np.empty(len(order), np.int64)

    def work(start: int, stop: int) -> None:
        locate_items(sketch, batch, order[start:stop], _group(sketch, batch, 1), leaves[start:stop])

    in_chunks(work, len(order), max(len(order) // (2 * CORES), 50_000 // batch.ruler.shape[1]))
    return np.sort(leaves << 32 | order) & 0xFFFFFFFF
