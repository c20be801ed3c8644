"""All that the browser needs to draw a dataset's samples, an item and its voters."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from classifier.errors import BadInput
from classifier.kinds.base import Value
from classifier.kinds.layout import Layout
from classifier.knn.settings import Settings
from classifier.services.arrays.snapshots import Snapshot
from classifier.services.display.marks import marks_of
from classifier.services.display.projection import project
from classifier.services.display.regions import decision_regions
from classifier.services.display.salience import leading_features, ranked_features
from classifier.services.store.browsing import sample_titles
from classifier.services.store.schema import Schema
from classifier.values import counted

MOST_DRAWN = 1500
_MOST_HOVERED = 6
_MOST_TICKS = 20
# The grid of items has every feature, even those that do not count.
_WIDEST_WITH_REGIONS = 200


@dataclass
class _Axis:
    title: str
    places: NDArray[np.float64]
    ticks: list[str] | None = None

    @property
    def range(self) -> list[float]:
        low, high = float(self.places.min()), float(self.places.max())
        margin = max(0.08 * (high - low), 1e-12 * abs(high)) if high > low else abs(high) / 10 or 1
        return [low - margin, high + margin]


def counted_features(schema: Schema) -> list[int]:
    return [place for place, feature in enumerate(schema.features) if feature.weight]


def default_axes(snapshot: Snapshot) -> list[int]:
    """The features that count if there are only two; otherwise the two that matter most, numeric first."""
    schema = snapshot.schema
    if 1 <= len(places := counted_features(schema)) <= 2:
        return places
    weighty = [place for place in ranked_features(snapshot) if schema.features[place].weight]
    return sorted(weighty, key=lambda place: schema.kinds[place].coded)[:2] or [0]


def plot_data(
    snapshot: Snapshot, settings: Settings, item: Sequence[Value] | None, axes: Sequence[int] | None
) -> dict[str, Any]:
    """`axes` are one or two features' places, or None for a projection. Call it inside `snapshots.pinned`.

    The places of the item, if there is one, follow those of the samples.
    """
    schema, samples = snapshot.schema, snapshot.samples
    if not len(samples):
        raise BadInput("This dataset has no samples to draw.")
    items = schema.layout.encode([item] if item else [])
    voters, voter_count = _voters(snapshot, settings, items)
    drawn = samples.pick(MOST_DRAWN)
    ids = np.concatenate([drawn, np.setdiff1d(voters, drawn)])
    values, labels = samples.take(ids)
    rows = np.concatenate([values, items])
    if axes is None:
        x, y, notes = _projected(snapshot, settings, rows, len(drawn))
    else:
        x, y, notes = _along_features(snapshot, axes, rows, labels)
    whole = axes is not None and _is_whole_picture(schema, axes)
    regions = decision_regions(snapshot, settings, axes, [x.range, y.range]) if axes and whole else None
    if regions is not None:
        notes.append("The shading is the answer at each point.")
    if len(ids) < len(samples):
        notes.append(f"{len(ids):,} of the {len(samples):,} samples are drawn.")
    if len(voters) < voter_count:
        notes.append(f"Lines go to the nearest {len(voters)} of {voter_count:,} voters.")
    return {
        **{
            name: {"title": axis.title, "places": axis.places, "range": axis.range, "ticks": axis.ticks}
            for name, axis in (("x", x), ("y", y))
        },
        "samples": _describe(snapshot, ids, values, axes or ()) | {"labels": labels},
        "voters": np.flatnonzero(np.isin(ids, voters)),
        "has_item": bool(item),
        "labels": _legend(schema, labels, regions),
        "regions": None if regions is None else np.ascontiguousarray(regions),
        "clickable": whole,
        "notes": notes,
    }


def _voters(snapshot: Snapshot, settings: Settings, items: NDArray[np.float64]) -> tuple[np.ndarray, int]:
    if not len(items):
        return np.empty(0, np.int64), 0
    answers = snapshot.classify(items, settings)
    return answers.neighbours(0)["id"], int(answers.voter_count[0])


def _is_whole_picture(schema: Schema, axes: Sequence[int]) -> bool:
    """Whether a point of the plot is a whole item."""
    return (
        len(axes) == 2
        and sorted(axes) == counted_features(schema)
        and set(axes).isdisjoint(schema.layout.converted)
        and len(schema.features) <= _WIDEST_WITH_REGIONS
    )


def _projected(
    snapshot: Snapshot, settings: Settings, rows: NDArray[np.float64], fitted: int
) -> tuple[_Axis, _Axis, list[str]]:
    places, kept = project(snapshot, settings, rows, fitted)
    features = counted(len(counted_features(snapshot.schema)), "feature")
    note = (
        f"This is a projection of {features} that keeps {kept:.0%} of their spread, "
        "so the voters may not look the nearest."
    )
    x, y = places.T.copy()
    return _Axis("First principal axis", x, []), _Axis("Second principal axis", y, []), [note]


def _along_features(
    snapshot: Snapshot, axes: Sequence[int], rows: NDArray[np.float64], labels: NDArray[np.int32]
) -> tuple[_Axis, _Axis, list[str]]:
    schema, notes = snapshot.schema, []
    # A feature of several columns is drawn by its first.
    rows = rows[:, schema.layout.starts]
    drawn = [_feature_axis(snapshot, place, rows[:, place], len(labels)) for place in axes]
    if len(drawn) == 1:
        codes = np.concatenate([labels, np.full(len(rows) - len(labels), np.nan)])
        drawn.append(
            _nominal_axis(schema.dataset.label_name, codes, schema.label_kind.texts, len(labels), "?")
        )
    counting = counted_features(schema)
    if hidden := len(set(counting) - set(axes)):
        notes.append(
            f"This is a projection that leaves out {hidden:,} of the {counted(len(counting), 'feature')}, "
            "so the voters may not look the nearest."
        )
    if any(np.isnan(rows[:, place]).any() for place in axes if not schema.kinds[place].coded):
        notes.append("A blank is drawn at the feature's mean.")
    return drawn[0], drawn[1], notes


def _feature_axis(snapshot: Snapshot, place: int, values: NDArray[np.float64], sample_count: int) -> _Axis:
    schema, kind = snapshot.schema, snapshot.schema.kinds[place]
    if kind.coded:
        return _nominal_axis(
            schema.names[place], values, kind.vocabulary.texts, sample_count, "(other or blank)"
        )
    mean = snapshot.samples.stats.mean[schema.layout.starts[place]]
    return _Axis(schema.names[place], np.nan_to_num(values, nan=mean))


def _nominal_axis(
    title: str, codes: NDArray[np.float64], texts: Sequence[str], sample_count: int, rest: str
) -> _Axis:
    """A band for each common value, in which the samples are strewn so that they do not hide each other."""
    stored = codes[:sample_count]
    present, counts = np.unique(stored[~np.isnan(stored)], return_counts=True)
    kept = sorted(
        present[np.argsort(-counts, kind="stable")[:_MOST_TICKS]].astype(int), key=texts.__getitem__
    )
    bands = {code: band for band, code in enumerate(kept)}
    places = np.array([bands.get(code, len(kept)) for code in codes.tolist()], np.float64)
    ticks = [texts[code] for code in kept] + [rest] * bool((places == len(kept)).any())
    places[:sample_count] += np.random.default_rng(list(title.encode())).uniform(-0.3, 0.3, sample_count)
    return _Axis(title, places, ticks)


def _describe(
    snapshot: Snapshot, ids: NDArray[np.int64], values: NDArray[np.float64], axes: Sequence[int]
) -> dict[str, Any]:
    schema, titles = snapshot.schema, sample_titles(ids.tolist())
    places = list(dict.fromkeys([*axes, *leading_features(snapshot, _MOST_HOVERED)]))
    columns = [column for place in places for column in schema.layout.span(place)]
    return {
        "names": [titles[pk] for pk in ids.tolist()],
        "features": [schema.names[place] for place in places],
        "values": Layout([schema.kinds[place] for place in places]).decode(values[:, columns]),
    }


def _legend(
    schema: Schema, labels: NDArray[np.int32], regions: NDArray[np.int32] | None
) -> list[dict[str, Any]]:
    marks, shown = marks_of(schema), set(np.union1d(labels, labels if regions is None else regions).tolist())
    return [
        {"code": label.code, "text": label.text, "classes": marks[label.text]}
        for label in schema.used_labels
        if label.code in shown
    ]
