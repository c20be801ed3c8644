"""From the voters' numbers to their mean, under several rules at once."""

import math

import numpy as np

from classifier.knn.kernels.compiler import kernel
from classifier.knn.kernels.vote import Poll, ballot_of, vote_of

MEAN = np.dtype([("value", "f8"), ("spread", "f8"), ("reach", "f8"), ("geometric", "?")], align=True)


@kernel
def average(
    poll: Poll,
    ordered: int,
    floor: float,
    starts: np.ndarray,
    distances: np.ndarray,
    numbers: np.ndarray,
    logs: np.ndarray,
    votes: np.ndarray,
    means: np.ndarray,
) -> None:
    """Fill in MEAN[item, rule]. The arrays go by voter, and `votes` is room to work in.

    The mean is geometric if every voter has a log, which is otherwise NaN. It is raised to `floor`. The
    spread is the voters' mean distance from it.
    """
    for item in range(len(starts) - 1):
        first, count = starts[item], starts[item + 1] - starts[item]
        for rule in range(len(poll.rules)):
            mean = means[item, rule]
            if count == 0:
                mean.value, mean.spread, mean.reach, mean.geometric = np.nan, np.nan, np.nan, False
                continue
            ballot = ballot_of(poll.rules[rule], distances[first:], starts[:0], count, ordered, np.int64(-1))
            all_votes = total = log_total = deviation = 0.0
            least, most = np.inf, -np.inf
            for voter in range(first, first + ballot.seating.end):
                vote = votes[voter] = vote_of(poll, ballot, distances[voter], 0)
                if vote > 0:
                    all_votes += vote
                    total += vote * numbers[voter]
                    log_total += vote * logs[voter]
                    least, most = min(least, numbers[voter]), max(most, numbers[voter])
            mean.geometric = not math.isnan(log_total)
            value = math.exp(log_total / all_votes) if mean.geometric else total / all_votes
            # Rounding must not move the mean of equal numbers.
            value = max(min(max(value, least), most), floor)
            for voter in range(first, first + ballot.seating.end):
                deviation += votes[voter] * abs(numbers[voter] - value)
            mean.value, mean.spread, mean.reach = value, deviation / all_votes, ballot.seating.reach
