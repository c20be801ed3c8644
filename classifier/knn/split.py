"""Which samples may judge which. Everything that learns from the samples, or estimates, goes by one Split."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from classifier.knn.arrays import frozen
from classifier.knn.kernels.nearest import FROM_TIME, GROUP, TIME, UNTIL_TIME
from classifier.knn.samples import Samples

FOLDS = 3
MIN_GROUPS = FOLDS
SplitKind = Literal["rows", "groups", "time"]

_GOLDEN = 0.6180339887498949
_NEVER = np.iinfo(np.int32).max
_UNRELATED = frozen(np.empty((0, 4)), np.int32)


@dataclass(frozen=True, eq=False)
class Split:
    """A sample is judged by those of other groups that are more than `gap` earlier. Arrays go by `ids`.

    With neither groups nor times, it is judged by all the others. A sample that is not among `ids`, having
    been added since, is the latest and has a group of its own.
    """

    ids: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # ascending
    groups: np.ndarray | None = None  # the place in `ids` of the group's first sample
    times: np.ndarray | None = None  # how many samples are earlier
    gap: int = 0
    looks_ahead: bool = False  # whether those that are more than `gap` later judge it too
    _last_rows: list[tuple[Samples, np.ndarray]] = field(default_factory=list, init=False)

    @classmethod
    def of(
        cls,
        ids: np.ndarray,
        *,
        groups: np.ndarray | None = None,
        times: np.ndarray | None = None,
        gap: int = 0,
    ) -> "Split":
        """From any numbers. A NaN is a group of its own, or the time of the sample before it."""
        return cls(
            ids,
            None if groups is None else first_of_group(groups),
            None if times is None else ranks(times),
            gap,
        )

    @property
    def kind(self) -> SplitKind:
        return "time" if self.times is not None else "rows" if self.groups is None else "groups"

    @property
    def usable(self) -> bool:
        """Whether it leaves samples to judge, and samples to judge them by."""
        enough_groups = self.groups is None or len(np.unique(self.groups)) >= MIN_GROUPS
        return enough_groups and bool(self.judged(self.ids).any())

    def both_ways(self) -> "Split":
        """For checking a stored label, where later samples are as good a guide as earlier ones."""
        return self if self.times is None else replace(self, looks_ahead=True)

    def judged(self, ids: np.ndarray) -> np.ndarray:
        """Which of these samples an estimate counts. The earlier half in time has too little before it."""
        if self.times is None or self.looks_ahead:
            return np.ones(len(ids), np.bool_)
        return self._times_of(ids) >= max(np.median(self.times), self.gap + 1)

    def units(self, ids: np.ndarray) -> np.ndarray:
        """The same number for samples that are right or wrong together: a group, or a stretch of time."""
        if self.times is not None:
            return self._times_of(ids) // (self.gap + 1)
        return ids if self.groups is None else self._groups_of(ids)

    def folds(
        self, ids: np.ndarray, first_id: int, last_id: int, dealt: np.ndarray | None = None
    ) -> np.ndarray:
        """Each sample's fold in a tuning on the ids from `first_id` to `last_id`.

        It is -1 for a sample that is not judged, or that is new and unrelated to those of the tuning.
        Folds go by a sample's place among `dealt`, the ids at that tuning. Tunings that were stored without
        them dealt by id.
        """

        def offsets(some: np.ndarray) -> np.ndarray:
            return some - first_id if dealt is None else dealt.searchsorted(some)

        if self.times is not None:
            tuned_on = self.ids[self.ids <= last_id]
            times = self._times_of(tuned_on[self.judged(tuned_on)])
            edges = np.quantile(times, np.arange(1, FOLDS) / FOLDS) if len(times) else times
            return np.where(self.judged(ids) & (ids <= last_id), edges.searchsorted(self._times_of(ids)), -1)
        if self.groups is None:
            return np.where(ids <= last_id, _deal(offsets(ids), _GOLDEN), -1)
        firsts, groups = self.ids[self.groups], self._groups_of(ids)
        wanted = np.where(groups < 0, ids, self.ids[np.maximum(groups, 0)])
        step = _even_step(offsets(firsts[firsts <= last_id]))
        return np.where(wanted <= last_id, _deal(offsets(wanted), step), -1)

    def training(self, ids: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        """Which of these samples may be learned from, if those marked `held_out` are to test the result."""
        allowed = ~held_out
        if self.groups is not None:
            groups = self._groups_of(ids)
            allowed &= ~np.isin(groups, groups[held_out])
        if self.times is not None:
            times = self._times_of(ids)
            allowed &= times < times.min(where=held_out, initial=_NEVER) - self.gap
        return allowed

    def relations(self, ids: np.ndarray) -> np.ndarray:
        """[sample, field], with the fields that `kernels.nearest` names. Empty for independent rows."""
        if self.kind == "rows":
            return _UNRELATED
        table = np.zeros((len(ids), 4), np.int32)
        table[:, GROUP] = np.arange(len(ids)) if self.groups is None else self._groups_of(ids)
        if self.times is None:
            table[:, UNTIL_TIME] = -1
        else:
            table[:, TIME] = times = self._times_of(ids)
            table[:, FROM_TIME] = times - self.gap
            table[:, UNTIL_TIME] = times + self.gap if self.looks_ahead else _NEVER
        return frozen(table, np.int32)

    def relations_by_row(self, samples: Samples) -> np.ndarray:
        """`relations` in the order in which the search holds the samples."""
        if self.kind == "rows":
            return _UNRELATED
        for held, table in self._last_rows:
            if held is samples:
                return table
        table = self.relations(np.concatenate([samples.rows.ids, samples.rows.tail_ids]))
        self._last_rows[:] = [(samples, table)]
        return table

    def _groups_of(self, ids: np.ndarray) -> np.ndarray:
        return self._look_up(self.groups, ids, -1 - np.arange(len(ids)))

    def _times_of(self, ids: np.ndarray) -> np.ndarray:
        return self._look_up(self.times, ids, len(self.ids))

    def _look_up(self, numbers: np.ndarray | None, ids: np.ndarray, if_new: np.ndarray | int) -> np.ndarray:
        assert numbers is not None
        places = np.minimum(self.ids.searchsorted(ids), len(self.ids) - 1)
        return np.where(self.ids[places] == ids, numbers[places], if_new)


ROWS = Split()


def related(relations: np.ndarray, items: np.ndarray) -> np.ndarray:
    """[item, sample]: where the sample may not judge the item. `items` are places in `relations`."""
    own, times = relations[items, :, None], relations[:, TIME]
    return (own[:, GROUP] == relations[:, GROUP]) | (
        (own[:, FROM_TIME] <= times) & (times <= own[:, UNTIL_TIME])
    )


def first_of_group(groups: np.ndarray) -> np.ndarray:
    """For each value, the first place that has it. A NaN is like no other."""
    _, firsts, places = np.unique(groups, return_index=True, return_inverse=True, equal_nan=False)
    return firsts[places]


def ranks(times: np.ndarray) -> np.ndarray:
    """For each time, how many are earlier. A NaN takes the time before it, or else the first there is."""
    given = ~np.isnan(times)
    filled = times[np.maximum.accumulate(np.where(given, np.arange(len(times)), given.argmax()))]
    return np.sort(filled).searchsorted(filled)


def _deal(offsets: np.ndarray, step: float) -> np.ndarray:
    """Steps of the golden ratio deal evenly, whether a file is sorted by label or cycles through them."""
    return (offsets * step % 1 * FOLDS).astype(np.int64)


def _even_step(offsets: np.ndarray) -> float:
    """Groups may be few, or start at regular intervals, so that the first step leaves a fold short."""
    best, most = _GOLDEN, -1
    for step in _GOLDEN * np.sqrt(np.arange(1, 50)):
        least = np.bincount(_deal(offsets, step), minlength=FOLDS).min()
        if least >= len(offsets) / (FOLDS + 1):
            return step
        if least > most:
            best, most = step, least
    return best
