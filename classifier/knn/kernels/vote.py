"""From the nearest samples to a label. Every vote in an answer is counted here."""

from typing import NamedTuple

import numpy as np

from classifier.knn.kernels.compiler import Record, step
from classifier.knn.kernels.nearest import LEVEL, Found, SampleArrays, id_of, insert, label_of

NO_TIE, BY_NEAREST, BY_COMMONEST, BY_ALPHABET = range(4)
NO_LABEL, UNFINISHED = -1, -2

RULE = np.dtype([("k", "i4"), ("by_distance", "?"), ("balanced", "?")], align=True)
OUTCOME = np.dtype(
    [
        ("label", "i4"),
        ("tie_rule", "i4"),
        ("voter_count", "i4"),
        ("label_count", "i4"),
        ("reach", "f8"),
        ("own_share", "f8"),
        ("squared_shares", "f8"),
    ],
    align=True,
)
VOTE = np.dtype([("label", "i4"), ("share", "f8")], align=True)
NEIGHBOUR = np.dtype([("id", "i8"), ("label", "i4"), ("distance", "f8"), ("vote", "f8")], align=True)
TALLY = np.dtype([("total", "f8"), ("nearest", "f8"), ("voted", "i4")], align=True)


class Poll(NamedTuple):
    rules: np.ndarray  # RULE[rule]
    label_counts: np.ndarray  # [label]
    label_rank: np.ndarray  # [label]


class Results(NamedTuple):
    """Votes and neighbours are those of the last rule, as many as fit."""

    outcomes: np.ndarray  # OUTCOME[item, rule]
    votes: np.ndarray  # VOTE[item, place], in no order
    neighbours: np.ndarray  # NEIGHBOUR[item, place]


class Seating(NamedTuple):
    reach: float  # the k-th distance
    level_share: float  # the part of a seat that each sample level with it holds
    end: int  # no entry from here on has a seat
    only_zero: bool
    by_distance: bool
    balanced: bool
    own_label: int  # that of the sample left out


@step
def _level(a: float, b: float) -> bool:
    return abs(a - b) <= LEVEL * (a if a > b else b)


@step
def _seating(found: Found, slot: int, rule: Record, own_label: int) -> Seating:
    count = found.entries[slot]
    k = min(np.int64(rule.k), count)
    reach = found.distances[slot, k - 1]
    nearer = level = end = 0
    while end < count:
        distance = found.distances[slot, end]
        if _level(distance, reach):
            level += 1
        elif distance < reach:
            nearer += 1
        elif end < found.wanted:
            break
        end += 1
    only_zero = rule.by_distance and found.distances[slot, 0] == 0
    return Seating(reach, (k - nearer) / level, end, only_zero, rule.by_distance, rule.balanced, own_label)


@step
def _size_of(poll: Poll, seating: Seating, label: int) -> int:
    return poll.label_counts[label] - (label == seating.own_label)


@step
def _vote_of(poll: Poll, seating: Seating, distance: float, label: int) -> float:
    if _level(distance, seating.reach):
        vote = seating.level_share
    elif distance < seating.reach:
        vote = 1.0
    else:
        return 0.0
    if seating.only_zero:
        vote = vote if distance == 0 else 0.0
    elif seating.by_distance:
        vote /= distance
    return vote / _size_of(poll, seating, label) if seating.balanced else vote


@step
def _count(
    samples: SampleArrays, found: Found, slot: int, poll: Poll, seating: Seating, tally: np.ndarray
) -> tuple[int, int, float]:
    """Add up `tally[label]`, and list the labels in its `voted`. Gives the labels, voters and all votes."""
    labels = voters = 0
    all_votes = 0.0
    for place in range(seating.end):
        distance, label = found.distances[slot, place], label_of(samples, found.rows[slot, place])
        vote = _vote_of(poll, seating, distance, label)
        if vote > 0:
            entry = tally[label]
            if entry.total == 0:
                tally[labels].voted = label
                labels += 1
                entry.nearest = distance
            elif distance < entry.nearest:
                entry.nearest = distance
            entry.total += vote
            all_votes += vote
            voters += 1
    return labels, voters, all_votes


@step
def _winner(poll: Poll, seating: Seating, tally: np.ndarray, labels: int) -> tuple[int, int]:
    """The label, and the last rule that it took to single it out."""
    if labels == 1:
        return tally[0].voted, NO_TIE
    highest, nearest = 0.0, np.inf
    for place in range(labels):
        entry = tally[tally[place].voted]
        highest = entry.total if entry.total > highest else highest
    leaders = 0
    for place in range(labels):
        entry = tally[tally[place].voted]
        if _level(entry.total, highest):
            leaders += 1
            nearest = entry.nearest if entry.nearest < nearest else nearest
    winner, most, rule = NO_LABEL, 0, NO_TIE if leaders == 1 else BY_NEAREST
    for place in range(labels):
        label = tally[place].voted
        if _level(tally[label].total, highest) and _level(tally[label].nearest, nearest):
            size = _size_of(poll, seating, label)
            if winner != NO_LABEL and (size > most or rule != BY_ALPHABET):
                rule = BY_COMMONEST
            if size == most:
                rule = BY_ALPHABET
            if size > most or (size == most and poll.label_rank[label] < poll.label_rank[winner]):
                winner, most = label, size
    return winner, rule


@step
def _list_neighbours(
    samples: SampleArrays,
    found: Found,
    slot: int,
    poll: Poll,
    seating: Seating,
    all_votes: float,
    listed: np.ndarray,
) -> None:
    if len(listed) > found.wanted:
        for end in range(found.wanted, found.entries[slot]):
            insert(samples, found, slot, len(listed), end, found.distances[slot, end], found.rows[slot, end])
    for place in range(min(len(listed), found.entries[slot])):
        row, neighbour = found.rows[slot, place], listed[place]
        neighbour.id, neighbour.label = id_of(samples, row), label_of(samples, row)
        neighbour.distance = found.distances[slot, place]
        neighbour.vote = _vote_of(poll, seating, neighbour.distance, neighbour.label) / all_votes


@step
def decide(
    samples: SampleArrays, found: Found, slot: int, poll: Poll, tally: np.ndarray, results: Results, item: int
) -> None:
    """Hold the vote under each rule. `tally` is all zero before and after."""
    left_out = found.left_out[slot]
    own_label = np.int64(label_of(samples, left_out) if left_out >= 0 else NO_LABEL)
    for number in range(len(poll.rules)):
        outcome = results.outcomes[item, number]
        if found.entries[slot] <= 0:
            outcome.label = NO_LABEL if found.entries[slot] == 0 else UNFINISHED
            outcome.reach = np.nan
            continue
        seating = _seating(found, slot, poll.rules[number], own_label)
        labels, voters, all_votes = _count(samples, found, slot, poll, seating, tally)
        outcome.label, outcome.tie_rule = _winner(poll, seating, tally, labels)
        outcome.voter_count, outcome.label_count, outcome.reach = voters, labels, seating.reach
        for place in range(labels):
            label = tally[place].voted
            share = tally[label].total / all_votes
            tally[label].total = 0.0
            outcome.squared_shares += share * share
            if label == own_label:
                outcome.own_share = share
            if place < results.votes.shape[1]:
                results.votes[item, place].label, results.votes[item, place].share = label, share
        if results.neighbours.shape[1] > 0:
            _list_neighbours(samples, found, slot, poll, seating, all_votes, results.neighbours[item])
