"""Learns how much each feature should count, by neighbourhood components analysis on Manhattan gaps.

Every other sample pulls at an item with strength (1 + distance / 8)^-8. The weights maximise the log of the
share of that pull which comes from the item's own label, or minimise the error of the mean of the pulling
samples' numbers. This smooth stand-in only proposes weights: the real vote decides whether they are used.
"""

from typing import Any

import numpy as np
from numba import njit

from classifier.kinds.base import BLOCK_START, CODE
from classifier.knn.arrays import aligned_empty
from classifier.knn.kernels.compiler import cached, step
from classifier.knn.kernels.reductions import total
from classifier.knn.kernels.vectors import (
    filled,
    greater,
    if_blank,
    lesser,
    load,
    multiply_add,
    root,
    store,
)
from classifier.knn.quality.commonest import commonest_first
from classifier.knn.split import ROWS, related

# These sit on a plateau: in trials on some twenty public tables, nearby values moved the mean accuracy by
# 0.1 or 0.2 points. Squared gaps lost about 0.7.
MAX_REFERENCES = 4000
ITEMS_PER_STEP = 32  # each has a lane of the vectors in `_slope`
STARTING_TOTAL = 30.0
PENALTY = 0.3
HOPELESS_SHARE = 0.05  # an item with less support than this is probably mislabelled, and stops pulling
ROUNDED = 0.3  # errors in a number below about this count by their squares
FLOOR_RANK = 3  # gaps in a text or vector count from that of the item's third nearest
MIN_STEPS = 80
MAX_STEPS = 300
MAX_GAPS = 3e10

_ZERO, _ONE = np.float32(0), np.float32(1)
_TAIL = np.float32(8)
_OUT_OF_REACH = np.float32(1e30)
_SUMMED_AT_ONCE = 64  # One long sum in 32 bits would lose the faint pulls.
_FAINT = np.float32(1e-3)  # keeps the pulls clear of subnormal numbers, which are slow


def learn_weights(
    values: np.ndarray,
    labels: np.ndarray,
    types: np.ndarray,
    places: np.ndarray,
    relations: np.ndarray,
    *,
    balanced: bool,
    seed: int,
    most_steps: int = MAX_STEPS,
) -> np.ndarray:
    """A weight for each part that `places` (d,) names. `values` (n, d) are centred and scaled, blocks aside.

    `labels` are integer codes, or floats for a number, `in_typical_errors`.
    `relations` are those of `Split.relations`. Related rows do not pull at one another.
    """
    random, is_number = np.random.default_rng(seed), labels.dtype.kind == "f"
    codes = np.zeros(len(labels), np.int32) if is_number else labels
    rows = _choose_references(codes, balanced, random)
    values, single = values[rows].astype(np.float32), types < BLOCK_START
    columns, nominal = np.ascontiguousarray(values[:, single].T), types[single] == CODE
    plain = ~nominal & ~np.isnan(columns).any(axis=1)
    firsts = np.flatnonzero(types == BLOCK_START)
    owner = np.where(single, -1, np.cumsum(types == BLOCK_START) - 1)
    blocks = [_Block(values[:, owner == each]) for each in range(len(firsts))]
    gap_places = np.concatenate([places[single], places[firsts]])
    labels, masses = labels[rows].astype(np.float32), label_masses(codes[rows], balanced)
    relations = relations[rows] if len(relations) else relations
    width, count = len(gap_places), len(rows)
    steps = int(np.clip(min(width, MAX_GAPS / (values.size * ITEMS_PER_STEP)), MIN_STEPS, most_steps))
    items = _draw_items(masses, steps, random)

    table = aligned_empty((count, ITEMS_PER_STEP), np.float32)

    def slope_at(weights: np.ndarray, batch: np.ndarray) -> np.ndarray:
        of_columns, of_blocks = np.split(weights[gap_places].astype(np.float32), [len(columns)])
        table.fill(0)
        block_gaps = [np.ascontiguousarray(block.gaps(batch).T) for block in blocks]
        for weight, gaps in zip(of_blocks, block_gaps, strict=True):
            np.add(table, weight * gaps, out=table)
        if len(relations):
            table[related(relations, batch).T] = _OUT_OF_REACH
        slope = _slope(columns, labels, is_number, masses, nominal, plain, of_columns, batch, table)
        slope = np.append(slope, [np.vdot(table, gaps) / len(batch) for gaps in block_gaps])
        return np.bincount(gap_places, slope + PENALTY / count)

    # Adam, on the logarithms so that weights stay positive. The late steps are averaged to quieten them.
    logs = np.full(places.max() + 1, np.log(STARTING_TOTAL / width))
    speed, energy, summed = np.zeros((3, len(logs)))
    first_kept = steps * 3 // 5
    for done, batch in enumerate(items, start=1):
        weights = np.exp(logs)
        slope = slope_at(weights, batch) * weights
        speed += 0.2 * (slope - speed)
        energy += 0.05 * (slope**2 - energy)
        logs -= 0.1 * speed / (1 - 0.8**done) / (np.sqrt(energy / (1 - 0.95**done)) + 1e-9)
        if done > first_kept:
            summed += weights
    return summed / (steps - first_kept)


class _Block:
    """The Euclidean gaps between the rows of a block, from one matrix product."""

    def __init__(self, values: np.ndarray):
        self._given = ~np.isnan(values[:, 0])
        given_count = max(int(self._given.sum()), 1)
        self._centred = np.nan_to_num(values - np.nansum(values, axis=0) / given_count)
        squares = np.sum(self._centred**2, axis=1)
        # A blank is as far from an item as the given values typically are.
        self._squares = np.where(self._given, squares, squares.sum() / given_count)

    def gaps(self, items: np.ndarray) -> np.ndarray:
        """[item, row]"""
        squares = -2 * self._centred[items] @ self._centred.T
        squares += self._squares
        squares += self._squares[items, None]
        squares[~self._given[items]] = 0
        gaps = np.sqrt(np.maximum(squares, 0, out=squares), out=squares)
        if self._centred.shape[1] > 2 and len(self._given) > FLOOR_RANK:
            # Even like texts are far apart. That floor changes no order, but would flatten the pulls.
            gaps -= np.partition(gaps, FLOOR_RANK)[:, FLOOR_RANK, None]
        return np.maximum(gaps, 0, out=gaps)


def warm_up() -> None:
    """Compile the kernels, or load them from the cache."""
    two = np.arange(2)
    learn_weights(np.eye(2), two, two < 0, two, ROWS.relations(two), balanced=False, seed=0)


def in_typical_errors(numbers: np.ndarray) -> np.ndarray:
    """As `learn_weights` takes them: less their median, and in units of their mean distance from it."""
    centred = numbers - np.median(numbers)
    return centred / (abs(centred).mean() or 1)


def label_masses(labels: np.ndarray, balanced: bool) -> np.ndarray:
    """How much each sample counts: all alike, or so that all labels count alike."""
    masses = 1 / np.bincount(labels)[labels] if balanced else np.ones(len(labels))
    return (masses / masses.max()).astype(np.float32)


def draw_order(labels: np.ndarray, balanced: bool, random: np.random.Generator) -> np.ndarray:
    """The rows shuffled. If `balanced`, those of rare labels tend to come first."""
    return np.argsort(random.exponential(size=len(labels)) / label_masses(labels, balanced))


def _choose_references(labels: np.ndarray, balanced: bool, random: np.random.Generator) -> np.ndarray:
    """Rows to learn from. Of very many labels only some are taken, so that each keeps company."""
    order = draw_order(labels, balanced, random)
    taken, company = order[:MAX_REFERENCES], 8
    present = len(np.unique(labels[taken]))
    if present * company <= len(taken) or len(order) == len(taken):
        return taken
    counts = np.bincount(labels)
    commonest = commonest_first(labels)
    enough = max(MAX_REFERENCES // company, int(np.searchsorted(counts[commonest].cumsum(), MAX_REFERENCES)))
    return order[np.isin(labels[order], commonest[:enough])][:MAX_REFERENCES]


def _draw_items(masses: np.ndarray, steps: int, random: np.random.Generator) -> np.ndarray:
    """Rows (steps, ITEMS_PER_STEP), each as often as its mass deserves."""
    draws = steps * ITEMS_PER_STEP
    edges = np.cumsum(masses, dtype=np.float64)
    rows = np.searchsorted(edges, (np.arange(draws) + 0.5) * edges[-1] / draws)
    return random.permutation(rows).reshape(steps, ITEMS_PER_STEP)


@cached
@njit(nogil=True, error_model="numpy")
def _slope(
    columns: np.ndarray,
    labels: np.ndarray,
    is_number: bool,
    masses: np.ndarray,
    nominal: np.ndarray,
    plain: np.ndarray,
    weights: np.ndarray,
    items: np.ndarray,
    table: np.ndarray,
) -> np.ndarray:
    """The mean over `items` of d(loss) / d(weight).

    `table` [row, item] has the distances to start from, and is left with d(loss) / d(distance).
    The `plain` columns are numbers with no blank.
    """
    width, count = columns.shape
    slope, scratch = np.zeros(width), np.empty(ITEMS_PER_STEP, np.float32)
    # The same walk twice: first to sum the distances, then to credit each feature with its part in them.
    for crediting in (False, True):
        for feature in range(width):
            own = _of_items(columns[feature], items, scratch)
            given, own = if_blank(own, _ZERO, _ONE), if_blank(own, _ZERO, own)
            is_plain, widest = plain[feature], _ONE if nominal[feature] else _OUT_OF_REACH
            to_blank = filled(_ONE, ITEMS_PER_STEP) if nominal[feature] else root(own * own + _ONE)
            if crediting:
                credit = filled(_ZERO, ITEMS_PER_STEP)
                for row in range(count):
                    gaps = _gaps(own, columns[feature, row], is_plain, widest, to_blank)
                    credit = multiply_add(gaps, load(table, (row, 0), own), credit)
                slope[feature] = total(credit * given) / ITEMS_PER_STEP
            else:
                weight = given * weights[feature]
                for row in range(count):
                    gaps = _gaps(own, columns[feature, row], is_plain, widest, to_blank)
                    store(table, (row, 0), multiply_add(gaps, weight, load(table, (row, 0), own)))
        if not crediting:
            for place in range(ITEMS_PER_STEP):
                table[items[place], place] = _OUT_OF_REACH
            _distances_to_slopes(table, _of_items(labels, items, scratch), labels, is_number, masses)
    return slope


@step
def _of_items(column: np.ndarray, items: np.ndarray, scratch: np.ndarray) -> Any:
    for place in range(ITEMS_PER_STEP):
        scratch[place] = column[items[place]]
    return load(scratch, (0,), ITEMS_PER_STEP)


@step
def _gaps(own: Any, sample: np.float32, is_plain: bool, widest: np.float32, to_blank: Any) -> Any:
    gaps = abs(own - sample)
    return gaps if is_plain else if_blank(gaps, to_blank, lesser(gaps, widest))


@step
def _distances_to_slopes(
    table: np.ndarray, own: Any, labels: np.ndarray, is_number: bool, masses: np.ndarray
) -> None:
    """Replace each distance by the slope of the item's loss against it. `own` has the items' labels.

    The loss is -log(HOPELESS_SHARE + own label's share), or a number's error with its corner rounded.
    """
    nearest = filled(_OUT_OF_REACH, ITEMS_PER_STEP)
    for row in range(len(table)):
        nearest = lesser(nearest, load(table, (row, 0), own))
    nearest = nearest + _TAIL

    offered = everyone = filled(_ZERO, ITEMS_PER_STEP)
    for start in range(0, len(table), _SUMMED_AT_ONCE):
        offers = pulls = filled(_ZERO, ITEMS_PER_STEP)
        for row in range(start, min(start + _SUMMED_AT_ONCE, len(table))):
            closeness = greater(nearest / (load(table, (row, 0), own) + _TAIL), _FAINT)
            square = closeness * closeness
            pull = (square * square) * masses[row] * (square * square)
            offers, pulls = multiply_add(pull, _offered(labels[row], own, is_number), offers), pulls + pull
            store(table, (row, 0), pull * closeness)
        offered, everyone = offered + offers, everyone + pulls
    share = offered / everyone
    if is_number:
        gain = share * -1 / root(share * share + ROUNDED**2)
    else:
        gain = filled(_ONE, ITEMS_PER_STEP) / (share + HOPELESS_SHARE)
    factor = gain * _TAIL / (nearest * everyone)
    for row in range(len(table)):
        lead = _offered(labels[row], own, is_number) - share
        store(table, (row, 0), load(table, (row, 0), own) * (factor * lead))


@step
def _offered(label: np.float32, own: Any, is_number: bool) -> Any:
    """How far a sample's number is above each item's, or whether its label is the item's."""
    above = filled(label, ITEMS_PER_STEP) - own
    return above if is_number else filled(_ONE, ITEMS_PER_STEP) - lesser(abs(above), _ONE)
