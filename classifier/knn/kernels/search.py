"""Finds each item's nearest samples and holds its vote.

Items that lie close together go down the tree as a group, so that a leaf is fetched once for them all.
"""

from typing import NamedTuple

import numpy as np

from classifier.knn.kernels.bounds import box_bounds, leaf_bounds
from classifier.knn.kernels.compiler import kernel, step
from classifier.knn.kernels.distance import distance_to, set_terms
from classifier.knn.kernels.nearest import Found, Rows, offer
from classifier.knn.kernels.sketch import FAN, LEAF, Sketch, aim, limit_for
from classifier.knn.kernels.vectors import (
    LANE_BITS,
    any_within,
    filled,
    last_key,
    lesser,
    load,
    next_key,
    store,
)
from classifier.knn.kernels.vote import Poll, Results, decide

MAX_LEVELS = 8
NODE, FLOOR = range(2)


class Batch(NamedTuple):
    metric: int
    ruler: np.ndarray
    items: np.ndarray  # [item, feature]
    left_out: np.ndarray  # [item] rows to ignore, or empty


class Group(NamedTuple):
    """Working space for the items that are searched together."""

    terms: np.ndarray  # [seat, row, padded feature]
    probes: np.ndarray  # [seat, row, axis]
    gauges: np.ndarray  # GAUGE[seat]
    work: np.ndarray  # [2, padded feature]
    bounds: np.ndarray  # [level, seat, child]; one seat more than there are, for the least of them
    path: np.ndarray  # [level, NODE or FLOOR]


@step
def _children(sketch: Sketch, level: int) -> int:
    """How many nodes or leaves there are on the level below."""
    return len(sketch.leaves) if level == 0 else sketch.level_starts[level] - sketch.level_starts[level - 1]


@step
def _open_node(sketch: Sketch, group: Group, seats: int, level: int, node: int) -> None:
    least = filled(np.float32(np.inf), FAN)
    at_root = level == len(sketch.level_starts) - 1
    for seat in range(seats):
        gauge = group.gauges[seat]
        bounds = filled(np.float32(np.inf), FAN)
        if at_root or group.bounds[level + 1, seat, node % FAN] <= gauge.limit:
            bounds = box_bounds(gauge.form, sketch, sketch.level_starts[level] + node, group.probes[seat])
        store(group.bounds, (level, seat, 0), bounds)
        least = lesser(bounds, least)
    store(group.bounds, (level, seats, 0), least)
    group.path[level, NODE], group.path[level, FLOOR] = node, 0


@step
def _search_leaf(
    samples: Rows, sketch: Sketch, metric: int, group: Group, found: Found, seat: int, leaf: int
) -> None:
    """Measure the samples that pass the filter, most promising first, since each tightens the limit."""
    gauge = group.gauges[seat]
    bounds = leaf_bounds(gauge.form, sketch, leaf, group.probes[seat], gauge.limit)
    if not any_within(bounds, gauge.limit):
        return
    key = next_key(bounds, 0)
    while key <= last_key(gauge.limit):
        row = leaf * LEAF + (key & LANE_BITS)
        key = next_key(bounds, key + 1)
        if row < len(samples.ids):
            offer(samples, found, seat, distance_to(metric, group.terms, seat, samples.values, row), row)
            gauge.limit = limit_for(gauge, found.reach[seat])


@step
def _search_tree(samples: Rows, sketch: Sketch, metric: int, group: Group, found: Found, seats: int) -> None:
    """Depth first, and nearest child first."""
    root = len(sketch.level_starts) - 1
    level, child = root + 1, 0
    while True:
        level -= 1
        _open_node(sketch, group, seats, level, child)
        while True:
            key = next_key(load(group.bounds, (level, seats, 0), FAN), group.path[level, FLOOR])
            if key > _last_key_wanted(group, seats):
                level += 1
                if level > root:
                    return
                continue
            group.path[level, FLOOR] = key + 1
            lane = key & LANE_BITS
            child = group.path[level, NODE] * FAN + lane
            if child >= _children(sketch, level):
                continue
            if level > 0:
                break
            for seat in range(seats):
                if group.bounds[0, seat, lane] <= group.gauges[seat].limit:
                    _search_leaf(samples, sketch, metric, group, found, seat, child)


@step
def _last_key_wanted(group: Group, seats: int) -> int:
    key = -1
    for seat in range(seats):
        key = max(key, last_key(group.gauges[seat].limit))
    return key


@step
def _scan(
    samples: Rows, metric: int, group: Group, found: Found, seat: int, values: np.ndarray, first: int
) -> None:
    for row in range(len(values)):
        offer(samples, found, seat, distance_to(metric, group.terms, seat, values, row), first + row)


@step
def _seat_item(sketch: Sketch, batch: Batch, group: Group, seat: int, item: int) -> bool:
    usable = set_terms(group.terms, seat, batch.items, item, batch.ruler)
    gauge = group.gauges[seat]
    if len(sketch.leaves):
        aim(sketch, batch.metric, batch.items, item, group.terms[seat], group.work, group.probes[seat], gauge)
    if not usable:
        gauge.limit = -1.0
    return usable


@kernel
def answer_items(
    samples: Rows,
    sketch: Sketch,
    batch: Batch,
    order: np.ndarray,
    group: Group,
    found: Found,
    poll: Poll,
    tally: np.ndarray,
    results: Results,
) -> int:
    """Answer the items listed in `order`. Gives how many ran out of room for ties, and are unfinished."""
    unfinished = 0
    for start in range(0, len(order), len(found.count)):
        seats = min(len(found.count), len(order) - start)
        for seat in range(seats):
            item = order[start + seat]
            found.count[seat] = 0
            found.reach[seat] = np.inf if _seat_item(sketch, batch, group, seat, item) else -1.0
            found.left_out[seat] = batch.left_out[item] if len(batch.left_out) else -1
        if len(sketch.leaves):
            _search_tree(samples, sketch, batch.metric, group, found, seats)
        for seat in range(seats):
            if not len(sketch.leaves):
                _scan(samples, batch.metric, group, found, seat, samples.values, np.int64(0))
            _scan(samples, batch.metric, group, found, seat, samples.tail_values, len(samples.ids))
            unfinished += found.count[seat] < 0
            decide(samples, found, seat, poll, tally, results, order[start + seat])
    return unfinished


@kernel
def locate_items(sketch: Sketch, batch: Batch, order: np.ndarray, group: Group, leaves: np.ndarray) -> None:
    """Fill `leaves` with one that is near each item of `order`, by always taking the nearest child."""
    seat = np.int64(0)
    for number in range(len(order)):
        _seat_item(sketch, batch, group, seat, order[number])
        node = 0
        for level in range(len(sketch.level_starts) - 1, -1, -1):
            bounds = box_bounds(
                group.gauges[seat].form, sketch, sketch.level_starts[level] + node, group.probes[seat]
            )
            node = min(node * FAN + (next_key(bounds, 0) & LANE_BITS), _children(sketch, level) - 1)
        leaves[number] = node
