"""All that the browser needs to draw a dataset's samples, an item and its voters."""

from collections.abc import Sequence
from dataclasses import dataclass, field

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
_WIDEST_ALONG_FEATURES = 10
_PROJECTION = "This is a projection {}, so the voters may not look the nearest."


@dataclass
class Axis:
    title: str
    places: NDArray[np.float64]  # of the samples, then of the item if there is one
    ticks: list[str] | None = None
    codes: list[int] | None = None  # of the ticks that stand for one value each
    range: list[float] = field(init=False)

    def __post_init__(self) -> None:
        low, high = float(self.places.min()), float(self.places.max())
        margin = max(0.08 * (high - low), 1e-12 * abs(high)) if high > low else abs(high) / 10 or 1
        self.range = [low - margin, high + margin]

    def values_at(self, shares: NDArray[np.float64]) -> NDArray[np.float64]:
        """The encoded values at these shares of its length. NaN where there is no single value."""
        places = self.range[0] + shares * (self.range[1] - self.range[0])
        if self.codes is None:
            return places
        bands = np.clip(np.rint(places), 0, len(self.ticks or ()) - 1).astype(np.intp)
        return np.array([*self.codes, np.nan])[bands]


@dataclass
class Plot:
    x: Axis
    y: Axis
    names: list[str]
    labels: NDArray[np.int32]
    features: list[str]  # those shown on hovering over a sample
    values: list[list[Value]]  # [sample, one of those features]
    voters: NDArray[np.intp]  # positions among the samples
    legend: list[tuple[int, str, str]]  # each label's code, text and classes
    regions: NDArray[np.int32] | None
    clickable: bool
    notes: list[str]


def counted_features(schema: Schema, item: Sequence[Value] | None = None) -> list[int]:
    """The places of those that have a weight and, given an item, that it fills."""
    weighted = [place for place, feature in enumerate(schema.features) if feature.weight]
    return [place for place in weighted if item is None or item[place] is not None]


def suggested_axes(snapshot: Snapshot, item: Sequence[Value] | None) -> list[int] | None:
    """What to draw until the user chooses. None for a projection."""
    if len(filled := counted_features(snapshot.schema, item)) == 2:
        return filled
    places = counted_features(snapshot.schema)
    all_nominal = len(places) > 2 and set(places) <= set(snapshot.schema.layout.coded)
    return None if all_nominal or len(places) > _WIDEST_ALONG_FEATURES else default_axes(snapshot)


def default_axes(snapshot: Snapshot) -> list[int]:
    """The features that count if there are only two; otherwise the two that matter most, numeric first."""
    schema = snapshot.schema
    if 1 <= len(places := counted_features(schema)) <= 2:
        return places
    weighty = [place for place in ranked_features(snapshot) if schema.features[place].weight]
    return sorted(weighty, key=lambda place: schema.kinds[place].coded)[:2] or [0]


def plot_data(
    snapshot: Snapshot, settings: Settings, item: Sequence[Value] | None, axes: Sequence[int] | None
) -> Plot:
    """`axes` are one or two features' places, or None for a projection. Call it inside `snapshots.pinned`."""
    schema, samples = snapshot.schema, snapshot.samples
    if not len(samples):
        raise BadInput("This dataset has no samples to draw.")
    items = schema.layout.encode([item] if item else [])
    voters, voter_count = _voters(snapshot, settings, items)
    drawn = samples.pick(MOST_DRAWN)
    ids = np.concatenate([drawn, np.setdiff1d(voters, drawn)])
    values, labels = samples.take(ids)
    rows = np.concatenate([values, snapshot.scored(items)])
    if axes is None:
        x, y, notes = _projected(snapshot, settings, rows, len(drawn))
    else:
        x, y, notes = _along_features(snapshot, axes, rows, labels, counted_features(schema, item))
    whole = axes is not None and _is_whole_picture(schema, axes, item)
    regions = decision_regions(snapshot, settings, axes, x.values_at, y.values_at) if axes and whole else None
    if regions is not None:
        notes.append("The shading is the answer at each point.")
    if len(ids) < len(samples):
        notes.append(f"{len(ids):,} of the {len(samples):,} samples are drawn.")
    if len(voters) < voter_count:
        notes.append(f"Lines go to the nearest {len(voters)} of {voter_count:,} voters.")
    hovered = list(dict.fromkeys([*(axes or ()), *leading_features(snapshot, _MOST_HOVERED)]))
    titles = sample_titles(ids.tolist())
    return Plot(
        x,
        y,
        names=[titles[pk] for pk in ids.tolist()],
        labels=labels,
        features=[schema.names[place] for place in hovered],
        values=_decoded(schema, hovered, values),
        voters=np.flatnonzero(np.isin(ids, voters)),
        legend=_legend(schema, labels if regions is None else np.union1d(labels, regions)),
        regions=regions,
        clickable=whole,
        notes=notes,
    )


def _voters(snapshot: Snapshot, settings: Settings, items: NDArray[np.float64]) -> tuple[np.ndarray, int]:
    if not len(items):
        return np.empty(0, np.int64), 0
    answers = snapshot.classify(items, settings)
    return answers.neighbours(0)["id"], int(answers.voter_count[0])


def _is_whole_picture(schema: Schema, axes: Sequence[int], item: Sequence[Value] | None) -> bool:
    """Whether a point of the plot is a whole item: the other features do not count, or are blank."""
    return (
        len(axes) == 2
        and sorted(axes) in (counted_features(schema), counted_features(schema, item))
        and all(place in schema.layout.coded or place not in schema.layout.converted for place in axes)
    )


def _projected(
    snapshot: Snapshot, settings: Settings, rows: NDArray[np.float64], fitted: int
) -> tuple[Axis, Axis, list[str]]:
    places, kept = project(snapshot, settings, rows, fitted)
    features = counted(len(counted_features(snapshot.schema)), "feature")
    note = _PROJECTION.format(f"of {features} that keeps {kept:.0%} of their spread")
    x, y = places.T.copy()
    return Axis("First principal axis", x, []), Axis("Second principal axis", y, []), [note]


def _along_features(
    snapshot: Snapshot, axes: Sequence[int], rows: np.ndarray, labels: np.ndarray, counting: list[int]
) -> tuple[Axis, Axis, list[str]]:
    schema, notes = snapshot.schema, []
    # A feature of several columns is drawn by its first.
    rows = rows[:, schema.layout.starts]
    drawn = [_feature_axis(snapshot, place, rows[:, place], len(labels)) for place in axes]
    if len(drawn) == 1:
        codes = np.concatenate([labels, np.full(len(rows) - len(labels), np.nan)])
        drawn.append(_banded(schema.dataset.label_name, codes, schema.label_kind.texts, len(labels), "?"))
    if hidden := len(set(counting) - set(axes)):
        features = counted(len(counting), "feature")
        notes.append(_PROJECTION.format(f"that leaves out {hidden:,} of the {features}"))
    if any(np.isnan(rows[:, place]).any() for place in axes if not schema.kinds[place].coded):
        notes.append("A blank is drawn at the feature's mean.")
    return drawn[0], drawn[1], notes


def _feature_axis(snapshot: Snapshot, place: int, values: NDArray[np.float64], sample_count: int) -> Axis:
    schema, kind = snapshot.schema, snapshot.schema.kinds[place]
    if kind.coded:
        return _banded(schema.names[place], values, kind.vocabulary.texts, sample_count, "(other or blank)")
    mean = snapshot.samples.stats.mean[schema.layout.starts[place]]
    return Axis(schema.names[place], np.nan_to_num(values, nan=mean))


def _banded(title: str, codes: np.ndarray, texts: Sequence[str], sample_count: int, rest: str) -> Axis:
    """A band for each common value, and one named `rest`. Samples are jittered so that none hides another."""
    stored = codes[:sample_count]
    present, counts = np.unique(stored[~np.isnan(stored)], return_counts=True)
    commonest = present[np.argsort(-counts, kind="stable")[:_MOST_TICKS]].astype(int)
    kept = sorted(commonest, key=texts.__getitem__)
    bands = {code: band for band, code in enumerate(kept)}
    places = np.array([bands.get(code, len(kept)) for code in codes.tolist()], np.float64)
    ticks = [texts[code] for code in kept] + [rest] * bool((places == len(kept)).any())
    places[:sample_count] += np.random.default_rng(list(title.encode())).uniform(-0.3, 0.3, sample_count)
    return Axis(title, places, ticks, list(map(int, kept)))


def _decoded(schema: Schema, places: list[int], values: NDArray[np.float64]) -> list[list[Value]]:
    columns = [column for place in places for column in schema.layout.span(place)]
    return Layout([schema.kinds[place] for place in places]).decode(values[:, columns])


def _legend(schema: Schema, codes: NDArray[np.int32]) -> list[tuple[int, str, str]]:
    marks, shown = marks_of(schema), set(codes.tolist())
    return [(each.code, each.text, marks[each.text]) for each in schema.used_labels if each.code in shown]
