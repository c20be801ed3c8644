"""Finds each item's nearest samples and holds its vote."""

import numpy as np

from classifier.knn.kernels.blocks import Blocks, prepare_blocks, step_worth
from classifier.knn.kernels.compiler import kernel, step, unchecked
from classifier.knn.kernels.distance import distance_to, gives_a_value
from classifier.knn.kernels.group import Group, ItemBatch, limit_to_reach
from classifier.knn.kernels.machine import prefetch, prefetch_to_write
from classifier.knn.kernels.nearest import Found, SampleArrays, check_guess, drop_out_of_reach, offer
from classifier.knn.kernels.queue import Queue, arrange, home_of, take, waiting
from classifier.knn.kernels.shortlist import measure_lists, start_list
from classifier.knn.kernels.sketch import Sketch, prepare_query
from classifier.knn.kernels.steps import MAX_STEPS
from classifier.knn.kernels.subsets import BODY, TAIL, Selection, subset_of
from classifier.knn.kernels.tree import search_tree
from classifier.knn.kernels.vote import Poll, Results, decide


@step
def _scan(samples: SampleArrays, batch: ItemBatch, item: int, found: Found, slot: int, part: int) -> None:
    """Measure every sample of the BODY or the TAIL that qualifies."""
    values, first = (samples.values, 0) if part == BODY else (samples.tail_values, len(samples.ids))
    subsets = batch.selection.in_body if part == BODY else batch.selection.in_tail
    wanted = subset_of(batch.selection, item, part)
    for row in range(len(values)):
        if not len(subsets) or subsets[row] == wanted:
            offer(samples, found, slot, distance_to(batch.rules, batch.items[item], values[row]), first + row)


@step
def _start_item(
    sketch: Sketch, blocks: Blocks, batch: ItemBatch, group: Group, found: Found, slot: int, item: int
) -> None:
    cutoff = group.cutoffs[slot]
    metric, params, given = batch.bounding.metric, batch.bounding.params, batch.items[item]
    worth = 0.0
    for block in range(len(blocks.spans)):
        worth = max(worth, MAX_STEPS * step_worth(blocks, batch.rules.params, given, block))
    gain = prepare_query(
        sketch, metric, params, given, batch.places[item], group.queries[slot], cutoff, worth
    )
    prepare_blocks(blocks, batch.rules.params, given, gain, group.block_queries[slot])
    found.entries[slot] = 0
    found.reach[slot] = np.inf if gives_a_value(batch.rules.params, batch.items[item]) else -1.0
    found.left_out[slot] = batch.left_out[item] if len(batch.left_out) else -1
    limit_to_reach(sketch, batch, cutoff, found.reach[slot])
    start_list(group, slot)


@step
def _count_alike(selection: Selection, items: np.ndarray) -> int:
    """Items go down the tree together only if the same samples qualify for them."""
    count, subset = 1, subset_of(selection, items[0], BODY)
    while count < len(items) and subset_of(selection, items[count], BODY) == subset:
        count += 1
    return count


@step
def _prefetch_item(batch: ItemBatch, results: Results, item: int) -> None:
    """Start fetching both ends of what is read and written for an item."""
    prefetch(batch.items, (item, 0))
    prefetch(batch.items, (item, min(batch.items.shape[1] - 1, 8)))
    prefetch(batch.places, (item, 0))
    prefetch(batch.places, (item, min(batch.places.shape[1] - 1, 16)))
    prefetch(batch.coarse, (item, 0))
    prefetch_to_write(results.outcomes, (item, 0))
    prefetch_to_write(results.outcomes, (item + 1, 0))
    prefetch_to_write(results.votes, (item, 0))


@unchecked
@kernel
def answer_items(
    samples: SampleArrays,
    sketch: Sketch,
    blocks: Blocks,
    batch: ItemBatch,
    queue: Queue,
    spare: int,
    group: Group,
    found: Found,
    poll: Poll,
    tally: np.ndarray,
    results: Results,
) -> int:
    """Answer some of the queue's items, leaving about `spare` to others. Gives how many are unfinished."""
    arrange(sketch, batch, queue, group)
    answered = unfinished = 0
    start, stop = take(queue)
    while start < stop:
        members = queue.order[start : min(start + queue.slots, stop)]
        members = members[: _count_alike(batch.selection, members)]
        start, answered = start + len(members), answered + len(members)
        for slot in range(np.uint32(len(members))):
            if start + slot < stop:
                _prefetch_item(batch, results, queue.order[np.uint64(start + slot)])
            _start_item(sketch, blocks, batch, group, found, slot, members[slot])
            group.homes[slot] = home_of(batch, queue, start - len(members) + slot)
        if len(sketch.leaves):
            search_tree(samples, sketch, blocks, batch, members, group, found)
        if batch.guessed:
            measure_lists(samples, batch, members, group, found)
        for slot in range(np.uint32(len(members))):
            for part in range(TAIL if len(sketch.leaves) else BODY, TAIL + 1):
                _scan(samples, batch, members[slot], found, slot, part)
            check_guess(found, slot)
            unfinished += found.entries[slot] < 0
            drop_out_of_reach(found, slot)
            decide(samples, found, slot, poll, tally, results, members[slot])
        if start == stop and answered < queue.most and waiting(queue) > spare:
            start, stop = take(queue)
    return unfinished
