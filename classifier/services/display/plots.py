"""All that the browser needs to draw a dataset's samples, an item and its voters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from classifier.errors import BadInput
from classifier.kinds.base import Value
from classifier.kinds.layout import Layout
from classifier.kinds.vector import Vector
from classifier.knn.filters import NO_FILTER, Filter
from classifier.knn.reading.verdicts import Verdicts
from classifier.knn.settings import Settings
from classifier.services.answering.models import model_of
from classifier.services.arrays.snapshots import Snapshot
from classifier.services.display.axes import Axis, banded, counted_features, feature_axis
from classifier.services.display.marks import marks_of
from classifier.services.display.projection import project
from classifier.services.display.regions import decision_regions
from classifier.services.display.salience import leading_features
from classifier.services.display.subsets import subset
from classifier.services.store.browsing import sample_titles
from classifier.services.store.schema import Schema
from classifier.values import counted, quote

MOST_DRAWN = 1500
_MOST_HOVERED = 6
_LONGEST_HOVERED = 100
_PROJECTION = "This is a projection {}, so the voters may not look the nearest."


@dataclass
class Colouring:
    """By a label that is a number. The few beyond `range` take its end colours, so the rest differ."""

    title: str
    numbers: NDArray[np.float64]
    range: list[float]


@dataclass
class Plot:
    x: Axis
    y: Axis
    names: list[str]
    labels: NDArray[np.int32]
    colouring: Colouring | None
    features: list[str]  # those shown on hovering over a sample
    values: list[list[Value]]  # [sample, one of those features]
    voters: NDArray[np.intp]  # positions among the samples
    excluded: NDArray[np.intp]  # likewise, of those that a filter rules out
    legend: list[tuple[int, str, str]]  # each label's code, text and classes
    regions: NDArray[np.int32] | None
    clickable: bool
    notes: list[str]


def plot_data(
    snapshot: Snapshot,
    settings: Settings,
    item: Sequence[Value] | None,
    axes: Sequence[int] | None,
    where: Filter = NO_FILTER,
) -> Plot:
    """`axes` are one or two features' places, or None for a projection. Call it inside `snapshots.pinned`."""
    schema, samples, layout = snapshot.schema, snapshot.samples, snapshot.schema.layout
    if not len(samples):
        raise BadInput("This dataset has no samples to draw.")
    items, model = [item] if item else [], model_of(snapshot, evaluation_stamp="")
    verdicts = Verdicts(
        model, layout.encode(items), layout.texts(items), settings=settings, show=None, where=where
    )
    voters = verdicts.answers.neighbours(0)["id"] if item else np.empty(0, np.int64)
    drawn = subset(samples, MOST_DRAWN)
    ids = np.concatenate([drawn, np.setdiff1d(voters, drawn)])
    values, labels = samples.take(ids)
    rows = np.concatenate([values, verdicts.items])
    if axes is None:
        x, y, notes = _projected(snapshot, settings, rows, len(drawn))
    else:
        x, y, notes = _along_features(snapshot, axes, rows, labels, counted_features(schema, item))
    y = y or _label_axis(schema, values, labels, verdicts)
    whole = axes is not None and _is_whole_picture(schema, axes, item)
    regions = None
    if axes and whole and not model.predicts_number and not where.same:
        regions = decision_regions(snapshot, settings, where, axes, x.values_at, y.values_at)
    excluded = _excluded(where, values, labels, verdicts.items)
    notes += ["The shading is the answer at each point."] * (regions is not None)
    notes += ["Faint samples do not pass the filter."] * bool(len(excluded))
    if len(ids) < len(samples):
        notes.append(f"{len(ids):,} of the {len(samples):,} samples are drawn.")
    if len(voters) < (voter_count := verdicts.answers.voter_count.sum()):
        notes.append(f"Lines go to the nearest {len(voters)} of {voter_count:,} voters.")
    leading = dict.fromkeys([*(axes or ()), *leading_features(snapshot, _MOST_HOVERED)])
    hovered = [place for place in leading if not isinstance(schema.kinds[place], Vector)]
    titles = sample_titles(ids.tolist())
    return Plot(
        x,
        y,
        names=[titles[pk] for pk in ids.tolist()],
        labels=labels,
        colouring=_colouring(schema, values[:, -1].copy()) if model.predicts_number else None,
        features=[schema.names[place] for place in hovered],
        values=_hovered_values(snapshot, hovered, ids, values),
        voters=np.flatnonzero(np.isin(ids, voters)),
        excluded=excluded,
        legend=_legend(schema, labels if regions is None else np.union1d(labels, regions)),
        regions=regions,
        clickable=whole,
        notes=notes,
    )


def _is_whole_picture(schema: Schema, axes: Sequence[int], item: Sequence[Value] | None) -> bool:
    """Whether a point of the plot is a whole item: the other features do not count, or are blank."""
    return (
        len(axes) == 2
        and sorted(axes) in (counted_features(schema), counted_features(schema, item))
        and all(place in schema.layout.coded or place not in schema.layout.converted for place in axes)
    )


def _projected(
    snapshot: Snapshot, settings: Settings, rows: NDArray[np.float64], fitted: int
) -> tuple[Axis, Axis | None, list[str]]:
    places, kept = project(snapshot, settings, rows, fitted)
    names = [snapshot.schema.names[place] for place in counted_features(snapshot.schema)]
    what, whose = (quote(names[0]), "its") if len(names) == 1 else (counted(len(names), "feature"), "their")
    x, y = places.T.copy()
    note = _PROJECTION.format(f"of {what} that keeps {kept:.0%} of {whose} spread")
    return Axis("First principal axis", x, []), Axis("Second principal axis", y, []), [note]


def _along_features(
    snapshot: Snapshot, axes: Sequence[int], rows: np.ndarray, labels: np.ndarray, counting: list[int]
) -> tuple[Axis, Axis | None, list[str]]:
    schema, notes = snapshot.schema, []
    # A feature of several columns is drawn by its first.
    columns = {place: rows[:, schema.layout.starts[place]].copy() for place in axes}
    x, *y = (feature_axis(snapshot, place, column, len(labels)) for place, column in columns.items())
    if hidden := len(set(counting) - set(axes)):
        features = counted(len(counting), "feature")
        notes.append(_PROJECTION.format(f"that leaves out {hidden:,} of the {features}"))
    if any(np.isnan(columns[place]).any() for place in axes if not schema.kinds[place].coded):
        notes.append("A blank is drawn at the feature's mean.")
    return x, y[0] if y else None, notes


def _label_axis(schema: Schema, values: np.ndarray, labels: np.ndarray, verdicts: Verdicts) -> Axis:
    """Beside a single feature. An item is drawn at its predicted number, or in a band of its own."""
    title = schema.dataset.label_name
    if schema.dataset.predicts_number:
        predicted = np.nan_to_num(verdicts.values, nan=values[:, -1].mean()) if len(verdicts.items) else []
        return Axis(title, np.append(values[:, -1], predicted))
    codes = np.append(labels, np.full(len(verdicts.items), np.nan))
    return banded(title, codes, schema.label_kind.texts, len(labels), "?")


def _excluded(where: Filter, values: np.ndarray, labels: np.ndarray, items: np.ndarray) -> NDArray[np.intp]:
    allowed = where.allows(values, labels)
    for item in items:
        allowed &= (values[:, where.same] == item[list(where.same)]).all(axis=1)
    return np.flatnonzero(~allowed)


def _colouring(schema: Schema, numbers: NDArray[np.float64]) -> Colouring:
    low, high = np.quantile(numbers, [0.02, 0.98], method="nearest").tolist()
    ends = [low, high] if low < high else [float(numbers.min()), float(numbers.max())]
    return Colouring(schema.dataset.label_name, numbers, ends)


def _hovered_values(
    snapshot: Snapshot, places: list[int], ids: np.ndarray, values: NDArray[np.float64]
) -> list[list[Value]]:
    """The engine's columns give back only the features that are measured as they are stored."""
    layout = snapshot.schema.layout
    if set(places).isdisjoint(layout.derived):
        columns = [column for place in places for column in layout.span(place)]
        return Layout([layout.kinds[place] for place in places]).decode(values[:, columns])
    narrowed = replace(snapshot, schema=snapshot.schema.narrowed(places))
    return [list(map(_cut, row)) for row in narrowed.values(ids)]


def _cut(value: Value) -> Value:
    return value[:_LONGEST_HOVERED] if isinstance(value, str) else value


def _legend(schema: Schema, codes: NDArray[np.int32]) -> list[tuple[int, str, str]]:
    marks, shown = marks_of(schema), set(codes.tolist())
    return [(each.code, each.text, marks[each.text]) for each in schema.used_labels if each.code in shown]
