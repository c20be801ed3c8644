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
from classifier.knn.kernels.search import answer_items
from classifier.knn.samples import Samples
from classifier.knn.settings import METRICS, Settings
from classifier.knn.threads import in_chunks

_NO_ROWS = frozen([], np.int64)
_ROOM_FOR_TIES = 1000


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
        self.metric = METRICS.index(variants[0].metric)
        self.ruler = samples.ruler(variants[0], weights)
        self.wanted = max(nearest, *[variant.k for variant in variants])
        self.poll = vote.Poll(_rules(tuple(variants)), samples.label_counts, frozen(label_rank, np.int32))
        if samples.label_counts[len(self.poll.label_rank) :].any():
            raise ValueError("label_rank does not cover every label")

    def run(
        self, items: np.ndarray, leave_out: np.ndarray | None, *, votes: int = 0, neighbours: int = 0
    ) -> vote.Results:
        count = len(items)
        if leave_out is not None and len(leave_out) != count:
            raise ValueError("leave_out needs one id for each item")
        left_out = _NO_ROWS if leave_out is None else frozen(self.samples.rows_of(leave_out), np.int64)
        results = vote.Results(
            np.zeros((count, len(self.poll.rules)), vote.OUTCOME),
            np.empty((count, votes), vote.VOTE),
            np.empty((count, neighbours), vote.NEIGHBOUR),
        )

        def answer(order: np.ndarray, room: int) -> None:
            found = Found(
                self.wanted,
                np.empty((1, room)),
                np.empty((1, room), np.int64),
                np.empty(1, np.int64),
                np.empty(1),
                np.empty(1, np.int64),
            )
            terms = np.empty((1, TERM_ROWS, self.ruler.shape[1]))
            tally = np.zeros(len(self.poll.label_counts), vote.TALLY)
            answer_items(
                self.samples.rows,
                self.metric,
                self.ruler,
                items,
                left_out,
                order,
                terms,
                found,
                self.poll,
                tally,
                results,
            )

        def work(start: int, stop: int) -> None:
            answer(np.arange(start, stop), self.wanted + _ROOM_FOR_TIES)
            unfinished = (results.outcomes["label"][start:stop, 0] == vote.UNFINISHED).nonzero()[0]
            if len(unfinished):
                answer(start + unfinished, len(self.samples))

        in_chunks(work, count, max(1, 500_000 // len(self.samples)))
        return results
