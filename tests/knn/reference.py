"""The definition of an answer, written for plainness. It shares no code with the engine."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np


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
    if scaling != "none" and (spread < 1e-40 or spread <= 1e-14 * np.abs(stored).max()):
        return left_out
    mean, variance = (stored - low).mean(), (stored - low).var()
    scale = {"standard": math.sqrt(variance), "range": spread, "none": 1}[scaling]
    typical = math.sqrt((given - low - mean) ** 2 + variance)
    return np.where(np.isnan(column), typical, np.abs(given - column)) / scale


def gaps(values: Any, item: Any, settings: Any, nominal: Any = None, weights: Any = None) -> np.ndarray:
    """Weighted gaps [row, feature]."""
    values = np.asarray(values, float)
    nominal = [False] * len(item) if nominal is None else nominal
    weights = [1] * len(item) if weights is None else weights
    features = zip(values.T, item, nominal, weights, strict=True)
    return np.transpose([w * feature_gaps(c, given, n, settings.scaling) for c, given, n, w in features])


def distances(values: Any, item: Any, settings: Any, nominal: Any = None, weights: Any = None) -> np.ndarray:
    order = {"euclidean": 2, "manhattan": 1, "chebyshev": np.inf}[settings.metric]
    found = np.linalg.norm(gaps(values, item, settings, nominal, weights), order, axis=1)
    return np.where(found < 1e-150, 0, found)


def answer(
    values: Any,
    labels: Any,
    item: Any,
    settings: Any,
    nominal: Any = None,
    weights: Any = None,
    *,
    leave_out: int | None = None,
    alphabet: Any = None,
) -> Answer:
    """`leave_out` is a row. Labels are ordered by the key function `alphabet`, or else by themselves."""
    apart = distances(values, item, settings, nominal, weights)
    labels = np.asarray(labels).tolist()
    rows = {row: distance for row, distance in enumerate(apart.tolist()) if row != leave_out}
    sizes = Counter(labels[row] for row in rows)

    k = min(settings.k, len(rows))
    reach = sorted(rows.values())[k - 1]
    tied = [row for row, distance in rows.items() if level(distance, reach)]
    nearer = [row for row, distance in rows.items() if distance < reach and not level(distance, reach)]
    votes = seats = dict.fromkeys(nearer, 1.0) | dict.fromkeys(tied, (k - len(nearer)) / len(tied))
    if settings.vote == "distance":
        at_zero = {row: vote for row, vote in votes.items() if rows[row] == 0}
        votes = at_zero or {row: vote / rows[row] for row, vote in votes.items()}
    if settings.balanced:
        votes = {row: vote / sizes[labels[row]] for row, vote in votes.items()}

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
