"""The definition of an answer, written for plainness. It shares no code with the engine."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import numpy as np

NUMBER, CODE, BLOCK_START, BLOCK_REST = range(4)


@dataclass
class Answer:
    label: object
    tie_rule: str  # NONE, NEAREST, COMMONEST or ALPHABET
    shares: dict  # by label
    votes: dict  # by the row of each voter
    distances: np.ndarray  # by row
    reach: float
    seats: dict[int, float]


def level(a: float, b: float) -> bool:
    return abs(a - b) <= 1e-9 * max(a, b)


def term(given: Any, points: list, amounts: list[float], is_nominal: bool) -> float:
    """What a value that is not blank adds to a score."""
    if is_nominal:
        return amounts[points.index(given)] if given in points else 0
    return float(np.interp(given, points, amounts))


def score(terms: list[tuple[Any, list, list[float], bool, float]]) -> float:
    """Each term has the arguments of `term`, and then its spread. A blank is None."""
    whole = min(1, sum(spread**2 for *_, spread in terms))
    if sum(spread**2 for given, *_, spread in terms if given is None) > whole / 2:
        return math.nan
    return sum(term(*arguments) for *arguments, _ in terms if arguments[0] is not None)


def is_constant(stored: np.ndarray) -> bool:
    spread = stored.max() - stored.min()
    return spread < 1e-40 or spread <= 1e-14 * np.abs(stored).max()


def feature_gaps(column: np.ndarray, given: float, is_nominal: bool, scaling: str) -> np.ndarray:
    """The gap from an item's value to each sample's, before weighting. A feature left out gives zeros."""
    left_out = np.zeros(len(column))
    stored = column[~np.isnan(column)]
    if math.isnan(given):
        return left_out
    if is_nominal:
        return (column != given).astype(float)
    if not len(stored):
        return left_out
    low, spread = stored.min(), stored.max() - stored.min()
    if scaling != "none" and is_constant(stored):
        return left_out
    mean, variance = (stored - low).mean(), (stored - low).var()
    scale = {"standard": math.sqrt(variance), "range": spread, "none": 1}[scaling]
    typical = math.sqrt((given - low - mean) ** 2 + variance)
    return np.where(np.isnan(column), typical, np.abs(given - column)) / scale


def block_gaps(columns: np.ndarray, given: np.ndarray) -> np.ndarray:
    """A blank sample is at the root of the mean of the squared gaps to the stored ones."""
    stored = columns[~np.isnan(columns[:, 0])]
    if np.isnan(given[0]) or not len(stored):
        return np.zeros(len(columns))
    found = np.linalg.norm(columns - given, axis=1)
    return np.where(np.isnan(found), math.sqrt(np.nanmean(found**2)), found)


def scaled_for_cosine(column: np.ndarray, given: float, scaling: str) -> np.ndarray:
    """The samples' values and then the item's. A feature left out gives zeros."""
    stored, both = column[~np.isnan(column)], np.append(column, given)
    if math.isnan(given) or not len(stored) or (scaling != "none" and is_constant(stored)):
        return np.zeros(len(both))
    low = stored.min()
    mean = (stored - low).mean()
    if scaling == "none":
        return np.where(np.isnan(both), low + mean, both)
    above_low = np.where(np.isnan(both), mean, both - low)
    if scaling == "range":
        return above_low / (stored.max() - low)
    return np.where(np.abs(above_low - mean) <= 1e-12 * mean, 0, above_low - mean) / (stored - low).std()


def cosine_gaps(values: np.ndarray, item: Any, scaling: str, weights: Any) -> np.ndarray:
    features = zip(values.T, item, weights, strict=True)
    rows = np.transpose([w * scaled_for_cosine(column, given, scaling) for column, given, w in features])
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    directed = lengths >= 1e-150
    units = rows / np.where(directed, lengths, np.inf)
    return (units[:-1] - units[-1]) ** 2 / np.where(directed[:-1] & directed[-1], 2, 1)


def gaps(values: Any, item: Any, settings: Any, types: Any = None, weights: Any = None) -> np.ndarray:
    """Weighted gaps [row, column]. A block's is in its first column."""
    values, item = np.asarray(values, float), np.asarray(item, float)
    types = [NUMBER] * len(item) if types is None else list(types)
    weights = [1] * len(item) if weights is None else weights
    if settings.metric == "cosine":
        return cosine_gaps(values, item, settings.scaling, weights)
    found = np.zeros(values.shape)
    for column, (kind, weight) in enumerate(zip(types, weights, strict=True)):
        if kind == BLOCK_START:
            stop = column + 1 + len(list(takewhile(lambda other: other == BLOCK_REST, types[column + 1 :])))
            found[:, column] = weight * block_gaps(values[:, column:stop], item[column:stop])
        elif kind != BLOCK_REST:
            found[:, column] = weight * feature_gaps(values[:, column], item[column], kind, settings.scaling)
    return found


def distances(values: Any, item: Any, settings: Any, types: Any = None, weights: Any = None) -> np.ndarray:
    order = {"euclidean": 2, "manhattan": 1, "chebyshev": np.inf, "cosine": 1}[settings.metric]
    found = np.linalg.norm(gaps(values, item, settings, types, weights), order, axis=1)
    return np.where(found < (1e-24 if settings.metric == "cosine" else 1e-150), 0, found)


def qualifies(sample: np.ndarray, label: Any, item: np.ndarray, where: Any) -> bool:
    return (
        (where.labels is None or label in where.labels)
        and all(low <= sample[column] <= high for column, low, high in where.ranges)
        and all(any(sample[column] == each for each in chosen) for column, chosen in where.choices)
        and all(sample[column] == item[column] for column in where.same)
    )


def answer(
    values: Any,
    labels: Any,
    item: Any,
    settings: Any,
    types: Any = None,
    weights: Any = None,
    *,
    leave_out: int | None = None,
    alphabet: Any = None,
    allowed: Any = None,
) -> Answer:
    """`leave_out` is a row. Labels are ordered by the key function `alphabet`, or else by themselves.

    Only the rows marked in `allowed` may be neighbours.
    """
    apart = distances(values, item, settings, types, weights)
    labels = np.asarray(labels).tolist()
    rows = {row: distance for row, distance in enumerate(apart.tolist()) if row != leave_out}
    sizes = Counter(labels[row] for row in rows)
    rows = {row: distance for row, distance in rows.items() if allowed is None or allowed[row]}

    k = min(settings.k, len(rows))
    reach = sorted(rows.values())[k - 1]
    tied = [row for row, distance in rows.items() if level(distance, reach)]
    nearer = [row for row, distance in rows.items() if distance < reach and not level(distance, reach)]
    votes = seats = dict.fromkeys(nearer, 1.0) | dict.fromkeys(tied, (k - len(nearer)) / len(tied))
    if settings.vote != "uniform":
        at_zero = {row: vote for row, vote in votes.items() if rows[row] == 0}
        power, least = {"distance": 1, "steep": 16}[settings.vote], min(rows.values())
        votes = at_zero or {row: vote * (least / rows[row]) ** power for row, vote in votes.items()}
    if settings.balanced:
        votes = {row: vote / sizes[labels[row]] for row, vote in votes.items()}
    votes = {row: vote for row, vote in votes.items() if vote > 0}

    everything = sum(votes.values())
    shares: dict[Any, float] = defaultdict(float)
    nearest: dict[Any, float] = {}
    for row, vote in votes.items():
        shares[labels[row]] += vote / everything
        nearest[labels[row]] = min(rows[row], nearest.get(labels[row], math.inf))

    highest = max(shares.values())
    leaders = [label for label in shares if level(shares[label], highest)]
    closest = min(nearest[label] for label in leaders)
    near = [label for label in leaders if level(nearest[label], closest)]
    most = max(sizes[label] for label in near)
    common = [label for label in near if sizes[label] == most]
    stages = {"NONE": leaders, "NEAREST": near, "COMMONEST": common, "ALPHABET": [min(common, key=alphabet)]}
    rule, (label,) = next(stage for stage in stages.items() if len(stage[1]) == 1)
    return Answer(
        label, rule, dict(shares), {row: v / everything for row, v in votes.items()}, apart, reach, seats
    )
