"""How far to trust an answer: whether the item is unusual, and which labels are plausible.

Both are on the path of every answer, so what they need is prepared once and held.
"""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from classifier.kinds.category import CategoryLabels
from classifier.knn.quality.conformal import Calibration, PlausibleLabels
from classifier.knn.quality.unusual import UnusualThreshold, odd_features
from classifier.knn.settings import Settings
from classifier.models import Dataset, Evaluation
from classifier.services.arrays.snapshots import Snapshot
from classifier.services.recent import Recent
from classifier.services.store.schema import Schema
from classifier.values import listed, number_text, quote

# A calibration says little about a dataset that has since grown or shrunk this many times.
_OUTGROWN = 2


class _HeldThreshold(NamedTuple):
    threshold: UnusualThreshold
    made_at: int
    fits_stamp: str


class HeldCalibration(NamedTuple):
    """`plausible` is for the dataset's own settings, once those are evaluated on enough samples."""

    evaluation_stamp: str = ""
    stored: dict[str, Any] | None = None
    schema_stamp: str = ""
    plausible: PlausibleLabels | None = None
    # Preparing takes a while for many labels, so the last result is kept for as long as they are the same.
    prepared: tuple[CategoryLabels, PlausibleLabels] | None = None

    def least_reach(self, k: int) -> float:
        reaches = self.stored and self.stored.get("reaches")
        return next((reach for at, reach in reaches if at >= k), reaches[-1][1]) if reaches else 0


_thresholds: Recent[_HeldThreshold] = Recent(share=0.01)
_calibrations: Recent[HeldCalibration] = Recent(share=0.01)


def unusual_notes(
    snapshot: Snapshot,
    settings: Settings,
    items: NDArray[np.float64],
    reach: NDArray[np.float64],
    text_of: Callable[[int, int], object],
    calibration: HeldCalibration,
) -> dict[int, str]:
    """A sentence for each unusual item, by its place in `items`."""
    (places,) = (
        _threshold(snapshot, settings, calibration.least_reach(settings.k))
        .unusual(snapshot.samples, reach)
        .nonzero()
    )
    if not len(places):
        return {}
    schema, stats = snapshot.schema, snapshot.samples.stats

    def oddity(item: int, column: int) -> str:
        name = quote(schema.feature_at(column))
        if schema.layout.nominal[column]:
            return f"{name} is {quote(text_of(item, column))}, which no sample has"
        if schema.kinds[schema.layout.places[column]].width > 1:
            return f"{name} is far from the samples' values"
        value, low, high = (number_text(each[column]) for each in (items[item], stats.low, stats.high))
        return f"{name} is {value} (samples run from {low} to {high})"

    counting = [quote(feature) for feature in schema.features if feature.weight]
    together = f"few samples have values like these for {listed(counting, most=4)}"
    unusual = items[places]
    unusual[:, len(schema.slots) :] = np.nan  # The note names features, never scores.
    odd = odd_features(snapshot.samples, unusual, settings, schema.all_weights)
    return {
        item: "The item is much farther from its neighbours than samples are from theirs: "
        f"{listed(list(dict.fromkeys(oddity(item, column) for column in columns))) or together}."
        for item, columns in zip(places.tolist(), odd, strict=True)
    }


def _threshold(snapshot: Snapshot, settings: Settings, least_reach: float) -> UnusualThreshold:
    schema, stamp = snapshot.schema, snapshot.schema.dataset.stamp
    weights = schema.all_weights
    key = (schema.dataset.pk, settings, weights.tobytes(), schema.dataset.scores_stamp, least_reach)
    held = _thresholds.get(key)
    if held and held.fits_stamp == stamp:
        return held.threshold
    if held and held.threshold.fits(snapshot.samples, max(1, abs(schema.revision - held.made_at))):
        held = held._replace(fits_stamp=stamp)
    else:
        held = _HeldThreshold(
            UnusualThreshold(snapshot.samples, settings, weights, least_reach), schema.revision, stamp
        )
    _thresholds.put(key, held, 8 * weights.nbytes)
    return held.threshold


def calibration_of(schema: Schema, evaluation_stamp: str | None) -> HeldCalibration:
    """What the last evaluation left for answers.

    `evaluation_stamp` is from a fresh read of the dataset; without one it is looked up.
    """
    pk, stamp = schema.dataset.pk, schema.dataset.stamp
    if evaluation_stamp is None:
        evaluation_stamp = Dataset.every.filter(pk=pk).values_list("evaluation_stamp", flat=True).first()
    if not evaluation_stamp:
        return HeldCalibration()
    held = _calibrations.get(pk)
    if held is None or held.evaluation_stamp != evaluation_stamp:
        stored = Evaluation.objects.filter(pk=pk).values_list("calibration", flat=True).first()
        held = HeldCalibration(evaluation_stamp, stored)
    if held.schema_stamp != stamp:
        held = _prepare(schema, held._replace(schema_stamp=stamp, plausible=None))
        _calibrations.put(pk, held, 200 * (len(schema.labels) + len(schema.features)))
    return held


def store_calibration(
    schema: Schema, calibration: Calibration | None, reaches: list[tuple[int, float]]
) -> dict[str, Any] | None:
    """`reaches` pairs each k with its `reaches_apart`, if the rows are related or have scores."""
    if calibration is None:
        return None
    return {
        "for": _measure(schema),
        "sample_count": schema.dataset.sample_count,
        "reaches": reaches,
        "default": calibration.default,
        "by_label": list(calibration.by_label.items()),
    }


def _prepare(schema: Schema, held: HeldCalibration) -> HeldCalibration:
    stored, labels, prepared = held.stored, schema.label_kind, held.prepared
    if stored is None or stored["for"] != _measure(schema):
        return held
    if not 1 / _OUTGROWN <= schema.dataset.sample_count / stored["sample_count"] <= _OUTGROWN:
        return held
    if prepared is None or prepared[0] is not labels:
        calibration = Calibration(stored["default"], dict(stored["by_label"]))
        prepared = labels, PlausibleLabels(calibration, labels.in_use)
    return held._replace(plausible=prepared[1], prepared=prepared)


def _measure(schema: Schema) -> list[Any]:
    weights = [[each.pk, each.weight] for each in schema.features if each.weight]
    return [asdict(schema.settings), weights, *([schema.dataset.scores_stamp] if schema.scores else [])]
