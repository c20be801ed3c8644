"""From seats to a label. Every vote is counted here, within the search, so no neighbour need be listed."""

from typing import NamedTuple

import numpy as np

from classifier.knn.kernels.compiler import Record, step
from classifier.knn.kernels.nearest import Found, SampleArrays, count_copies, label_of
from classifier.knn.kernels.seats import Seating, are_level, assign_seats, list_neighbours, seat_at

NO_TIE, BY_NEAREST, BY_COMMONEST, BY_ALPHABET = range(4)
NO_LABEL, UNFINISHED = -1, -2
UNIFORM, BY_DISTANCE, STEEP = range(3)
STEEPNESS = 16

RULE = np.dtype([("k", "i4"), ("vote", "i4"), ("balanced", "?")], align=True)
OUTCOME = np.dtype(
    [
        ("label", "i4"),
        ("tie_rule", "i4"),
        ("voter_count", "i4"),
        ("label_count", "i4"),
        ("found_count", "i4"),  # fewer than were wanted, if the rest are left out
        ("reach", "f8"),
        ("own_share", "f8"),  # of the vote, for the label of the sample left out
        ("squared_shares", "f8"),  # summed over the labels
    ],
    align=True,
)
VOTE = np.dtype([("label", "i4"), ("share", "f8")], align=True)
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


class Ballot(NamedTuple):
    seating: Seating
    nearest: float
    vote: int
    balanced: bool
    own_label: np.int64  # that of the sample left out


@step
def ballot_of(
    rule: Record, distances: np.ndarray, copies: np.ndarray, count: int, ordered: int, own_label: np.int64
) -> Ballot:
    seating = assign_seats(distances, copies, count, ordered, rule.k)
    return Ballot(seating, distances[0], rule.vote, rule.balanced, own_label)


@step
def _size_of(poll: Poll, ballot: Ballot, label: int) -> int:
    return poll.label_counts[label] - (label == ballot.own_label)


@step
def vote_of(poll: Poll, ballot: Ballot, distance: float, label: int) -> float:
    vote = seat_at(ballot.seating, distance)
    if vote == 0:
        return 0.0
    if ballot.vote != UNIFORM:
        if ballot.nearest == 0:
            vote = vote if distance == 0 else 0.0
        else:
            vote = (
                vote / distance
                if ballot.vote == BY_DISTANCE
                else vote * (ballot.nearest / distance) ** STEEPNESS
            )
    return vote / _size_of(poll, ballot, label) if ballot.balanced else vote


@step
def _count(
    samples: SampleArrays, found: Found, slot: int, poll: Poll, ballot: Ballot, tally: np.ndarray
) -> tuple[int, int, float]:
    """Add up `tally[label]`, and list the labels in its `voted`. Gives the labels, voters and all votes."""
    labels = voters = 0
    all_votes = 0.0
    for place in range(np.uint64(ballot.seating.end)):
        distance, label = found.distances[slot, place], label_of(samples, found.rows[slot, place])
        vote = vote_of(poll, ballot, distance, label)
        if vote > 0:
            entry = tally[np.uint32(label)]
            tally[np.uint32(labels)].voted = label
            labels += entry.total == 0
            total, copies = entry.total + vote, found.copies[slot, place] if len(samples.copies) else 1
            all_votes += vote
            # One by one, so that the rounding is that of a search among all the samples.
            for _ in range(copies - 1):
                total, all_votes = total + vote, all_votes + vote
            entry.total, voters = total, voters + copies
    return labels, voters, all_votes


@step
def _winner(
    samples: SampleArrays, found: Found, slot: int, poll: Poll, ballot: Ballot, tally: np.ndarray, labels: int
) -> tuple[int, int]:
    """The label, and the last rule that it took to single it out."""
    winner, highest, second = tally[0].voted, 0.0, 0.0
    for place in range(np.uint64(labels)):
        label = tally[place].voted
        total = tally[np.uint32(label)].total
        lower = total if total < highest else highest
        winner, highest = (label, total) if total > highest else (winner, highest)
        second = lower if lower > second else second
    if not are_level(highest, second):
        return winner, NO_TIE
    for place in range(labels):
        tally[tally[place].voted].nearest = np.inf
    nearest = np.inf
    for place in range(np.uint64(ballot.seating.end)):
        distance, label = found.distances[slot, place], label_of(samples, found.rows[slot, place])
        if are_level(tally[label].total, highest) and vote_of(poll, ballot, distance, label) > 0:
            tally[label].nearest, nearest = min(tally[label].nearest, distance), min(nearest, distance)
    return _break_tie(poll, ballot, tally, labels, highest, nearest)


@step
def _break_tie(
    poll: Poll, ballot: Ballot, tally: np.ndarray, labels: int, highest: float, nearest: float
) -> tuple[int, int]:
    """Among the labels that are level with the `highest` total, of whose voters this is the `nearest`."""
    winner, most, rule = NO_LABEL, 0, BY_NEAREST
    for place in range(labels):
        label = tally[place].voted
        if are_level(tally[label].total, highest) and are_level(tally[label].nearest, nearest):
            size = _size_of(poll, ballot, label)
            if winner != NO_LABEL and (size > most or rule != BY_ALPHABET):
                rule = BY_COMMONEST
            if size == most:
                rule = BY_ALPHABET
            if size > most or (size == most and poll.label_rank[label] < poll.label_rank[winner]):
                winner, most = label, size
    return winner, rule


@step
def _same_vote(rules: np.ndarray, number: int, found: Found, slot: int) -> bool:
    """Whether a rule differs from the last only in k, and the nearest samples share all the seats of both."""
    rule, last = rules[number], rules[number - 1]
    farthest = found.distances[slot, min(max(rule.k, last.k), found.entries[slot]) - 1]
    return farthest == found.distances[slot, 0] and rule.vote == last.vote and rule.balanced == last.balanced


@step
def decide(
    samples: SampleArrays, found: Found, slot: int, poll: Poll, tally: np.ndarray, results: Results, item: int
) -> None:
    """Hold the vote under each rule. The totals of `tally` are all zero before and after."""
    left_out = found.left_out[slot]
    own_label = np.int64(label_of(samples, left_out) if left_out >= 0 else NO_LABEL)
    copies, found_count = found.copies[slot, :0], found.entries[slot]
    if len(samples.copies) and found_count > 0:
        found_count = count_copies(samples, found, slot)
        copies = found.copies[slot]
    for number in range(len(poll.rules)):
        outcome = results.outcomes[item, number]
        if found.entries[slot] <= 0:
            outcome.label = NO_LABEL if found.entries[slot] == 0 else UNFINISHED
            outcome.reach = np.nan
            continue
        if number and not results.neighbours.shape[1] and _same_vote(poll.rules, number, found, slot):
            results.outcomes[item, number] = results.outcomes[item, number - 1]
            continue
        ballot = ballot_of(
            poll.rules[number], found.distances[slot], copies, found.entries[slot], found.wanted, own_label
        )
        seating = ballot.seating
        labels, voters, all_votes = _count(samples, found, slot, poll, ballot, tally)
        outcome.label, outcome.tie_rule = _winner(samples, found, slot, poll, ballot, tally, labels)
        outcome.voter_count, outcome.label_count, outcome.reach = voters, labels, seating.reach
        outcome.found_count = found_count
        squared_shares = 0.0
        for place in range(np.uint64(labels)):
            label = tally[place].voted
            share = tally[np.uint32(label)].total / all_votes
            tally[np.uint32(label)].total = 0.0
            squared_shares += share * share
            if label == own_label:
                outcome.own_share = share
            if np.int64(place) < results.votes.shape[1]:
                results.votes[item, place].label, results.votes[item, place].share = label, share
        outcome.squared_shares = squared_shares
        if results.neighbours.shape[1] > 0:
            listed = results.neighbours[item]
            for place in range(list_neighbours(samples, found, slot, seating, listed)):
                neighbour = listed[place]
                neighbour.vote = vote_of(poll, ballot, neighbour.distance, neighbour.label) / all_votes
