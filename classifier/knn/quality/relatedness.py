"""Finds out whether the rows of a table are related: several of one subject, or following on in time.

Cheap tests on pairs of rows propose splits. A split that only the values suggest is taken if the neighbours'
votes are clearly worse under it, so rows that are merely sorted stay independent.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from classifier.knn.answers import classify_variants
from classifier.knn.quality import similarity
from classifier.knn.quality.similarity import MANY_VALUES, Rows
from classifier.knn.settings import Settings
from classifier.knn.split import FOLDS, ROWS, Split, first_of_group, ranks

# What can relate rows besides a column.
RUNS, COPIES, ORDER = "runs", "copies", "order"

MIN_SAMPLES = 40
MIN_GROUPS = 5
MANY_GROUPS = 20
ALIKE = 0.7  # a column's gap between related rows, as a share of that between unrelated ones
SMOOTH = 0.8  # its gap between successive rows, as a share of that between rows some way apart
# How much of the true label's share of the vote a split must take away, and by how many standard errors.
CLEAR_LOSS = 0.05
CLEAR_ERRORS = 3
GAP_SHARE, LONGEST_GAP_SHARE = 0.05, 0.1
# The share of the vote's lead over chance that samples from other times must give. It is about a half for
# hourly bike hires, and nothing for share prices.
KEPT_LEAD = 1 / 3
PERSISTENT = 2 / 3  # of the way from chance to certainty
_ITEMS = 800
_PROBE = Settings(3, "manhattan", "none", "distance")


class Columns(NamedTuple):
    """What is known of the rows besides their labels, by name. Arrays go by row, with NaN for a blank."""

    features: Mapping[str, int]  # the engine's column of each feature that has one only
    ids: Mapping[str, np.ndarray]  # codes of the texts of columns that are not measured
    dates: Mapping[str, np.ndarray]
    counters: Mapping[str, np.ndarray]  # other numbers that are not measured
    date_features: Mapping[str, np.ndarray] = {}


class Proposal(NamedTuple):
    source: str
    split: Split
    needs_loss: bool = True


def detect(rows: Rows, columns: Columns, *, groups: bool = True, time: bool = True) -> Proposal | None:
    """The plainest proposal that is about as cautious as any. None if the rows are independent."""
    if len(rows.labels) < MIN_SAMPLES or not rows.values.size or len(np.unique(rows.labels)) < 2:
        return None
    smooth = _is_smooth(rows, rows.places)
    proposals = list(_by_group(rows, columns, smooth)) if groups else []
    proposals += _by_time(rows, columns, smooth) if time else ()
    if not (groups and time):
        # The order of the rows can mean either, so it must not bring back what was ruled out.
        dates = {*columns.dates, *columns.date_features}
        proposals = [each for each in proposals if (each.source != RUNS if groups else each.source in dates)]
    if not proposals:
        return None
    items = np.random.default_rng(0).permutation(len(rows.labels))[:_ITEMS]
    usual = _own_shares(rows, items, ROWS)
    by_feature = [each.split for each in proposals if each.source in columns.date_features]
    if any(_holds_at_other_times(rows, items, usual, split) for split in by_feature):
        proposals = [each for each in proposals if each.split.kind != "time" and each.source != RUNS]
    found = []
    for proposal in proposals:
        losses = usual - _own_shares(rows, items, proposal.split.both_ways())
        drifts = proposal.source in columns.dates and _is_clear(_losses_ahead(rows, proposal.split))
        if not proposal.needs_loss or _is_clear(losses) or (proposal.split.kind == "time" and drifts):
            found.append((proposal, losses.mean()))
    most = max((loss for _, loss in found), default=0)
    return next((proposal for proposal, loss in found if loss >= most - max(CLEAR_LOSS, most / 4)), None)


def time_gap(times: np.ndarray, labels: np.ndarray) -> int:
    """A twentieth of the samples, or up to a tenth while labels that far apart still go together."""
    labels = labels[np.argsort(ranks(times), kind="stable")]
    chance, gap = _chance(labels), int(GAP_SHARE * len(labels))
    lasting = gap and np.mean(labels[gap:] == labels[:-gap]) > chance + (1 - chance) / 5
    return int(LONGEST_GAP_SHARE * len(labels)) if lasting else gap


def _own_shares(rows: Rows, items: np.ndarray, split: Split) -> np.ndarray:
    weights, rank = np.ones(len(rows.nominal)), np.arange(rows.labels.max() + 1)
    return classify_variants(
        rows.samples, rows.values[items], [_PROBE], weights, rank, leave_out=items, split=split
    ).own_share[0]


def _holds_at_other_times(rows: Rows, items: np.ndarray, usual: np.ndarray, split: Split) -> bool:
    """Items bring their own value of a date feature, so that it helps is no leak.

    That fails where little else helps, or where each label is nearly always the one before it.
    """
    assert split.times is not None
    chance, labels = _chance(rows.labels), rows.labels[np.argsort(split.times, kind="stable")]
    if np.mean(labels[1:] == labels[:-1]) > chance + PERSISTENT * (1 - chance):
        return False
    lead = _own_shares(rows, items, split.both_ways()) - chance
    least = max(KEPT_LEAD * (usual.mean() - chance), CLEAR_ERRORS * lead.std() / np.sqrt(len(lead)))
    return bool(lead.mean() > least)


def _chance(labels: np.ndarray) -> float:
    """That two samples have the same label."""
    return float(np.sum((np.bincount(labels) / len(labels)) ** 2))


def _losses_ahead(rows: Rows, split: Split) -> np.ndarray:
    """What it costs to know only the past, beyond the cost of having that few samples."""
    random = np.random.default_rng(0)
    items = random.permutation(np.flatnonzero(split.judged(rows.places)))[:_ITEMS]
    assert split.times is not None
    shuffled = Split(split.ids, times=random.permutation(split.times), gap=split.gap)
    others = random.permutation(np.flatnonzero(shuffled.judged(rows.places)))[:_ITEMS]
    return _own_shares(rows, others, shuffled) - _own_shares(rows, items, split)


def _is_clear(losses: np.ndarray) -> bool:
    return bool(losses.mean() > max(CLEAR_LOSS, CLEAR_ERRORS * losses.std() / np.sqrt(len(losses))))


def _by_group(rows: Rows, columns: Columns, smooth: bool) -> Iterator[Proposal]:
    for source, codes in columns.ids.items():
        groups = first_of_group(codes)
        if _can_be_held_out(groups, rows.labels, least_repeats=0.05) and _share_a_subject(rows, groups):
            few = len(np.unique(groups)) < MANY_GROUPS
            yield Proposal(source, Split(rows.places, groups), needs_loss=few)
    for source, column in columns.features.items():
        least = MANY_VALUES if rows.nominal[column] else MANY_GROUPS
        if least <= rows.distinct[column] <= 0.75 * len(rows.labels):
            groups = first_of_group(rows.given[:, column])
            if _is_fingerprint(rows, column, groups):
                yield Proposal(source, Split(rows.places, groups))
    copies = similarity.near_copies(rows) if rows.whole else None
    if copies is not None and _can_be_held_out(copies, rows.labels):
        yield Proposal(COPIES, Split(rows.places, copies))
    if smooth:
        runs = first_of_group(similarity.runs(rows.steps()))
        if _can_be_held_out(runs, rows.labels):
            yield Proposal(RUNS, Split(rows.places, runs))


def _can_be_held_out(groups: np.ndarray, labels: np.ndarray, least_repeats: float = 0.25) -> bool:
    """Values repeat, no group is most of the table, and a label does not leave with its group."""
    sizes = np.bincount(groups)
    count = np.count_nonzero(sizes)
    if not MIN_GROUPS <= count <= (1 - least_repeats) * len(groups) or sizes.max() > len(groups) / 2:
        return False
    pairs = np.unique(labels.astype(np.int64) * len(groups) + groups)
    return bool(np.mean(np.bincount(pairs // len(groups))[labels] > 1) >= 0.8)


def _share_a_subject(rows: Rows, groups: np.ndarray) -> bool:
    """Whether the rows that have the same id are more alike than other rows of their label."""
    first, second = similarity.pairs_within(groups)
    ratios, overall = rows.compare(first, second, rows.same_label_as(second))
    if _names_of(rows, first, second).any():
        return _are_near_copies(rows, ratios, groups)
    return bool(ratios.min() < ALIKE or overall < 0.9)


def _names_of(rows: Rows, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The nominal columns of many values that these pairs have in common, as a payee's rows do its name."""
    same = np.mean(rows.values[first] == rows.values[second], axis=0) > 0.95
    return same & rows.nominal & (rows.distinct >= MANY_VALUES)


def _are_near_copies(rows: Rows, ratios: np.ndarray, groups: np.ndarray) -> bool:
    """A category that recurs, such as a payee, has its usual amount too. A subject has many measurements."""
    side_by_side = np.count_nonzero(np.diff(groups)) < 1.1 * len(np.unique(groups))
    return bool(np.count_nonzero((ratios < ALIKE) & rows.measured) >= (2 if side_by_side else 3))


def _is_fingerprint(rows: Rows, column: int, groups: np.ndarray) -> bool:
    """Whether a feature tells which subject a row is of, as a specimen's code or an exact age does."""
    first, second = similarity.pairs_within(groups)
    if rows.nominal[column]:
        others = np.random.default_rng(0).permutation(second)
    else:
        # If the feature is an ordinary measurement, rows with the next value up are just as alike.
        order = similarity.shuffled_order(rows.given[:, column])
        ordered = rows.given[order, column]
        start = ordered.searchsorted(rows.given[first, column], side="right") % len(order)
        others = order[
            np.random.default_rng(0).integers(start, ordered.searchsorted(ordered[start], side="right"))
        ]
    within, between = (np.count_nonzero(rows.labels[first] != rows.labels[each]) for each in (second, others))
    if 3 * within >= between or not _can_be_held_out(groups, rows.labels):
        return False
    ratios, _ = rows.compare(first, second, others)
    ratios[column] = 1
    if _names_of(rows, first, second).any():
        return _are_near_copies(rows, ratios, groups)
    return bool(np.count_nonzero(ratios < ALIKE) >= 2)


def _by_time(rows: Rows, columns: Columns, smooth: bool) -> Iterator[Proposal]:
    numbering = {
        source: rows.given[:, column]
        for source, column in columns.features.items()
        if rows.distinct[column] > 0.9 * len(rows.labels) and (rows.given[:, column] % 1 == 0).all()
    }
    in_file = {ORDER: rows.places * 1.0} if smooth else {}
    orders = {**columns.dates, **columns.date_features, **in_file, **columns.counters, **numbering}
    for source, times in orders.items():
        order = np.argsort(times, kind="stable")
        # Dates that follow a sort by a feature or by the label say no more than the row numbers do.
        if (source in columns.dates and not similarity.sort_keys(rows, order).any()) or _is_smooth(
            rows, order
        ):
            split = Split.of(rows.places, times=times, gap=time_gap(times, rows.labels))
            if _has_stretches(split):
                yield Proposal(source, split)


def _has_stretches(split: Split) -> bool:
    """Whether each fold can have a stretch of time. A column of three or four years leaves too few."""
    return len(np.unique(split.units(split.ids[split.judged(split.ids)]))) >= FOLDS


def _is_smooth(rows: Rows, order: np.ndarray) -> bool:
    """Whether each row is like the one before it, in columns that the order was not made from."""
    keys, labels = similarity.sort_keys(rows, order), rows.labels[order]
    keys, by_label = keys[:-1], keys[-1]
    # Whatever goes with a sort key moves with it, but too slowly to show over a few rows.
    lag = 12 if keys.any() else max(12, len(order) // 20)
    starts = np.flatnonzero((labels[:-lag] == labels[lag:]) | ~by_label)
    ratios, _ = rows.compare(order[starts], order[starts + 1], order[starts + lag])
    return bool(np.count_nonzero(ratios[~keys] < SMOOTH) >= max(1, np.count_nonzero(~keys) / 4))
