"""A dataset's samples at one moment, as arrays."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from classifier.kinds.base import CODE, NUMBER
from classifier.knn import repeats
from classifier.knn.arrays import aligned_empty, frozen, remembered
from classifier.knn.body import Body, codes_in
from classifier.knn.filters import Filter
from classifier.knn.index import MIN_INDEXED
from classifier.knn.kernels.nearest import SampleArrays
from classifier.knn.measure import Measure
from classifier.knn.settings import Settings
from classifier.knn.stats import Stats, block_rows, merge, summarise
from classifier.knn.subsets import Subsets
from classifier.lazy import lazy

# With no more distinct rows than this, they get an index of their own.
_DISTINCT_SHARE = 1 / 3


class Samples:
    """Immutable, and so safe to share between threads.

    NaN is a blank. Labels and nominal values are codes from 0. An edit leaves the body alone: it marks
    the old row dead, and puts the new one in a short tail, which is kept in order of id.
    """

    def __init__(self, body: Body, rows: SampleArrays | None = None, moments: np.ndarray | None = None):
        self.body = body
        self.types = body.types
        self.rows = rows or SampleArrays(
            body.values,
            body.labels,
            body.ids,
            body.ids[:0],
            body.values[:0],
            body.labels[:0],
            body.ids[:0],
            body.labels[:0],
        )
        self._count = len(self.rows.ids) - len(self.rows.dead) + len(self.rows.tail_ids)
        self._moments = body.moments if moments is None else moments
        self._measures: dict[tuple[str, str, bytes], Measure] = {}
        self._code_counts: dict[int, np.ndarray] = {}
        self._subsets: dict[Filter, Subsets] = {}

    @classmethod
    def from_arrays(cls, values: ArrayLike, labels: ArrayLike, ids: ArrayLike, types: ArrayLike) -> "Samples":
        """From values[n, d], labels[n], ascending ids[n] and types[d], which must not change afterwards."""
        types = frozen(types, np.int8)
        ids, values, labels = _checked(ids, values, labels, len(types))
        if (ids[1:] <= ids[:-1]).any():
            raise ValueError("ids must ascend")
        return cls(Body.of(values, labels, ids, np.arange(len(ids)), types))

    def __len__(self) -> int:
        return self._count

    @property
    def nbytes(self) -> int:
        edits = (self.rows.dead, self.rows.tail_values, self.rows.tail_labels, self.rows.tail_ids)
        return sum(array.nbytes for array in (*self.body.arrays().values(), *edits))

    @lazy
    def nominal(self) -> np.ndarray:
        return frozen(self.types == CODE, np.bool_)

    @lazy
    def numeric(self) -> np.ndarray:
        """The columns that are scaled: neither nominal nor part of a block."""
        return frozen(self.types == NUMBER, np.bool_)

    @lazy
    def stats(self) -> Stats:
        return merge(np.concatenate([self._moments, summarise(self.rows.tail_values)]), len(self.types))

    @lazy
    def label_counts(self) -> np.ndarray:
        """Samples by label code. Codes past its end have none."""
        return _recount(self.body.label_counts, self.rows.labels[self.rows.dead], self.rows.tail_labels)

    def code_counts(self, column: int) -> np.ndarray:
        """Samples by the code of a nominal feature's value. Codes past its end have none."""
        if column not in self._code_counts:
            removed, added = self.rows.values[self.rows.dead, column], self.rows.tail_values[:, column]
            counts = _recount(self.body.code_counts(column), codes_in(removed), codes_in(added))
            self._code_counts[column] = counts
        return self._code_counts[column]

    def intact(self) -> bool:
        """False once the file behind the arrays has been cut short or written to. Reading them may crash."""
        return self.body.intact is None or self.body.intact()

    def measure(self, settings: Settings, weights: ArrayLike) -> Measure:
        given = np.asarray(weights, np.float64)
        if given.shape != self.types.shape:
            raise ValueError(f"{given.size} weights were given for {len(self.types)} features")
        return remembered(
            self._measures,
            (settings.metric, settings.scaling, given.tobytes()),
            lambda: Measure(self.stats, self.types, self.body.index, settings, given),
        )

    def subsets(self, where: Filter) -> tuple[Subsets, Subsets]:
        """Those of the body, which outlast edits, and those of the tail."""
        values, labels = self.rows.tail_values, self.rows.tail_labels
        return self.body.subsets(where), remembered(
            self._subsets, where, lambda: Subsets(where, values, labels)
        )

    def gap_params(self, settings: Settings, weights: ArrayLike) -> np.ndarray:
        """[row, padded feature], with the rows that `kernels.distance` names."""
        return self.measure(settings, weights).params

    def edited(
        self, removed_ids: ArrayLike, ids: ArrayLike, values: ArrayLike, labels: ArrayLike
    ) -> "Samples":
        """Remove some samples, then add or replace others. Of two with the same id, the later counts."""
        ids, values, labels = _checked(ids, values, labels, len(self.types))
        gone = np.concatenate([np.asarray(removed_ids, np.int64), ids])
        old = self.rows
        hit = self.body.rows_of(gone)
        hit = hit[hit >= 0]
        hit = hit[_places(old.dead, hit) < 0]
        dead = np.sort(np.concatenate([old.dead, np.unique(hit)]), kind="stable") if len(hit) else old.dead
        kept = np.ones(len(old.tail_ids) + 1, np.bool_)
        kept[_places(old.tail_ids, gone)] = False
        all_ids = np.concatenate([old.tail_ids, ids])
        latest_first = np.concatenate(
            [np.arange(len(all_ids) - 1, len(old.tail_ids) - 1, -1), kept[:-1].nonzero()[0]]
        )
        tail = latest_first[np.unique(all_ids[latest_first], return_index=True)[1]]
        rows = old._replace(
            dead=frozen(dead, np.int64),
            tail_values=frozen(np.concatenate([old.tail_values, values]).take(tail, axis=0), np.float64),
            tail_labels=frozen(np.concatenate([old.tail_labels, labels])[tail], np.int32),
            tail_ids=frozen(all_ids[tail], np.int64),
        )
        return Samples(self.body, rows, self._moments_without(dead, hit))

    def _moments_without(self, dead: np.ndarray, newly_dead: np.ndarray) -> np.ndarray:
        if not len(newly_dead):
            return self._moments
        moments = self._moments.copy()
        size = block_rows(len(self.types))
        for block in set((newly_dead // size).tolist()):
            start = block * size
            values = self.body.values[start : start + size].copy()
            first, stop = dead.searchsorted([start, start + size])
            values[dead[first:stop] - start] = np.nan
            moments[block] = summarise(values)[0]
        return moments

    def indexed(self, settings: Settings, weights: ArrayLike) -> "Samples":
        """The same samples with the edits folded in, under the index that suits these settings."""
        ids = self.ids()
        in_order = not self.body.index and not len(self.rows.dead) and not len(self.rows.tail_ids)
        if len(ids) < MIN_INDEXED:
            return Samples.from_arrays(*self.take(ids), ids, self.types)
        values, labels = (self.body.values, self.body.labels) if in_order else self.take(ids)
        measure = self.measure(settings, weights)
        body = self._indexed_body(measure, values, labels, ids, self.stats)
        if found := repeats.find(body.values, body.labels, share=_DISTINCT_SHARE):
            values, labels = body.values[found.firsts], body.labels[found.firsts]
            stats = merge(summarise(values), len(self.types))
            distinct = self._indexed_body(measure, values, labels, np.arange(len(labels)), stats)
            body = replace(
                body, distinct=distinct, distinct_rows=frozen(distinct.by_id[found.numbers], np.int32)
            )
        return Samples(body)

    def _indexed_body(
        self, measure: Measure, values: np.ndarray, labels: np.ndarray, ids: np.ndarray, stats: Stats
    ) -> Body:
        if len(ids) < MIN_INDEXED:
            return Body.of(values, labels, ids, np.arange(len(ids)), self.types)
        index, order = measure.build_index(values, stats)
        by_id = np.empty_like(order)
        by_id[order] = np.arange(len(order))
        # Wide blocks alone need no order, and a copy of them is large.
        if len(index.direct.columns) or not len(index.blocks.spans) or self.body.intact:
            values = values.take(order, axis=0, out=aligned_empty(values.shape, np.float64), mode="clip")
        return Body.of(values, labels[order], ids[order], by_id, self.types, index)

    @lazy
    def distinct(self) -> "Samples":
        """One row for all its copies in the body, with the same tail, scales and sizes of labels."""
        body, kept = self.body.distinct, self.body.copies
        assert body
        copies = kept - np.bincount(self.body.distinct_rows[self.rows.dead], minlength=len(kept))
        rows = self.rows._replace(
            values=body.values,
            labels=body.labels,
            ids=body.ids,
            dead=frozen(np.flatnonzero(copies == 0), np.int64),
            copies=frozen(copies, np.int32),
        )
        distinct = Samples(body, rows)
        distinct.stats, distinct.label_counts = self.stats, self.label_counts
        return distinct

    def distinct_rows(self, rows: np.ndarray) -> np.ndarray:
        """The rows of `distinct` that stand for these. -1 stays so."""
        past_body = rows - len(self.body.ids)
        in_body = np.where(rows < 0, -1, self.body.distinct_rows.take(rows, mode="clip"))
        return frozen(np.where(past_body < 0, in_body, len(self.distinct.body.ids) + past_body), np.int64)

    def needs_rebuild(self, settings: Settings, weights: ArrayLike) -> bool:
        """Whether `indexed` would pay. Answers are exact either way."""
        # Every search scans the tail, at about 5 ns a row, and every edit copies it and the dead rows.
        longest_tail = min(max(len(self) // 64, 64), 2048)
        if len(self.rows.tail_ids) > longest_tail or len(self.rows.dead) > 4 * longest_tail:
            return True
        return (
            not self.measure(settings, weights).index_suits if self.body.index else len(self) >= MIN_INDEXED
        )

    def rows_of(self, ids: ArrayLike) -> np.ndarray:
        """The row of each id, or -1 if there is no such sample."""
        ids = np.asarray(ids, np.int64)
        rows = self.body.rows_of(ids)
        if len(self.rows.dead):
            rows[_places(self.rows.dead, rows) >= 0] = -1
        if len(self.rows.tail_ids):
            in_tail = _places(self.rows.tail_ids, ids)
            rows = np.where(in_tail >= 0, len(self.rows.ids) + in_tail, rows)
        return rows

    def take(self, ids: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The values and labels of these samples. An unknown id is a KeyError."""
        rows = self.rows_of(ids)
        if (rows < 0).any():
            raise KeyError(int(np.asarray(ids)[rows.argmin()]))
        return self.at(rows), self.labels_at(rows)

    def labels_at(self, rows: np.ndarray) -> np.ndarray:
        return _gather(self.rows.labels, self.rows.tail_labels, rows)

    def at(self, rows: np.ndarray) -> np.ndarray:
        """The values [row, column] of the samples in these rows."""
        return _gather(self.rows.values, self.rows.tail_values, rows)

    def column(self, rows: np.ndarray, column: int) -> np.ndarray:
        """One value of each of the samples in these rows."""
        return _gather(self.rows.values[:, column], self.rows.tail_values[:, column], rows)

    def ids(self) -> np.ndarray:
        """Every sample's id, ascending."""
        return self._ids_at(np.arange(len(self)))

    def pick(self, count: int, seed: int = 0) -> np.ndarray:
        """The ascending ids of a random subset, which depends only on the seed and on the ids there are."""
        if count >= len(self):
            return self.ids()
        return self._ids_at(np.sort(np.random.default_rng(seed).choice(len(self), count, replace=False)))

    def _ids_at(self, ranks: np.ndarray) -> np.ndarray:
        """The ids at these places in the ascending list of all ids, without making that list."""
        body, tail_ids = self.body, self.rows.tail_ids
        holes = np.sort(body.ranks(body.ids[self.rows.dead]))
        below = body.ranks(tail_ids)
        tail_ranks = below - holes.searchsorted(below) + np.arange(len(tail_ids))
        in_tail = _places(tail_ranks, ranks)
        among_live = (ranks - tail_ranks.searchsorted(ranks))[in_tail < 0]
        skipped = (holes - np.arange(len(holes))).searchsorted(among_live, side="right")
        rows = len(body.ids) + in_tail
        rows[in_tail < 0] = body.by_id[among_live + skipped]
        return _gather(body.ids, tail_ids, rows)


def _checked(
    ids: ArrayLike, values: ArrayLike, labels: ArrayLike, width: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    ids, values, labels = frozen(ids, np.int64), frozen(values, np.float64), frozen(labels, np.int32)
    if not values.size:
        values = values.reshape(len(ids), width)
    if values.shape != (len(ids), width) or labels.shape != ids.shape or labels.min(initial=0) < 0:
        raise ValueError(f"each of the {len(ids)} ids needs {width} values and a label code from 0")
    return ids, values, labels


def _places(ascending: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where each wanted number is, or -1."""
    if not len(ascending):
        return np.full(len(wanted), -1)
    places = ascending.searchsorted(wanted)
    return np.where(ascending.take(places, mode="clip") == wanted, places, -1)


def _gather(body: np.ndarray, tail: np.ndarray, rows: np.ndarray) -> np.ndarray:
    if not len(body):
        return tail[rows]
    if not len(tail):
        return body[rows]
    taken = body[np.minimum(rows, len(body) - 1)]
    in_tail = rows >= len(body)
    taken[in_tail] = tail[rows[in_tail] - len(body)]
    return taken


def _recount(counts: np.ndarray, removed: np.ndarray, added: np.ndarray) -> np.ndarray:
    recounted = np.bincount(added, minlength=len(counts))
    recounted[: len(counts)] += counts - np.bincount(removed, minlength=len(counts))
    return frozen(recounted, np.int64)
