"""How far to trust an answer: whether the item is unusual, and which labels are plausible.

Both are on the path of every answer, so what they need is prepared once and held.
"""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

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


class _HeldCalibration(NamedTuple):
    evaluation_stamp: str
    stored: dict[str, Any] | None
    schema_stamp: str
    plausible: PlausibleLabels | None


_thresholds: Recent[_HeldThreshold] = Recent(share=0.01)
_calibrations: Recent[_HeldCalibration] = Recent(share=0.01)


def unusual_notes(
    snapshot: Snapshot,
    settings: Settings,
    items: NDArray[np.float64],
    reach: NDArray[np.float64],
    text_of: Callable[[int, int], object],
) -> dict[int, str]:
    """A sentence for each unusual item, by its place in `items`."""
    (places,) = _threshold(snapshot, settings).unusual(snapshot.samples, reach).nonzero()
    if not len(places):
        return {}
    schema, stats = snapshot.schema, snapshot.samples.stats

    def oddity(item: int, column: int) -> str:
        name = quote(schema.feature_at(column))
        if schema.layout.nominal[column]:
            return f"{name} is {quote(text_of(item, column))}, which no sample has"
        value, low, high = (number_text(each[column]) for each in (items[item], stats.low, stats.high))
        return f"{name} is {value} (samples run from {low} to {high})"

    counting = [quote(feature) for feature in schema.features if feature.weight]
    together = f"few samples have values like these for {listed(counting, most=4)}"
    odd = odd_features(snapshot.samples, items[places], settings, schema.weights)
    return {
        item: "The item is much farther from its neighbours than samples are from theirs: "
        f"{listed([oddity(item, column) for column in columns]) or together}."
        for item, columns in zip(places.tolist(), odd, strict=True)
    }


def _threshold(snapshot: Snapshot, settings: Settings) -> UnusualThreshold:
    schema, stamp = snapshot.schema, snapshot.schema.dataset.stamp
    key = (schema.dataset.pk, settings, schema.weights.tobytes())
    held = _thresholds.get(key)
    if held and held.fits_stamp == stamp:
        return held.threshold
    if held and held.threshold.fits(snapshot.samples, max(1, abs(schema.revision - held.made_at))):
        held = held._replace(fits_stamp=stamp)
    else:
        held = _HeldThreshold(
            UnusualThreshold(snapshot.samples, settings, schema.weights), schema.revision, stamp
        )
    _thresholds.put(key, held, 8 * schema.weights.nbytes)
    return held.threshold


def plausible_labels(
    schema: Schema, settings: Settings, evaluation_stamp: str | None
) -> PlausibleLabels | None:
    """None unless these settings and weights have been evaluated on enough samples.

    `evaluation_stamp` is from a fresh read of the dataset; without one it is looked up.
    """
    pk, stamp = schema.dataset.pk, schema.dataset.stamp
    if evaluation_stamp is None:
        evaluation_stamp = Dataset.every.filter(pk=pk).values_list("evaluation_stamp", flat=True).first()
    if not evaluation_stamp or settings != schema.settings:
        return None
    held = _calibrations.get(pk)
    if held is None or held.evaluation_stamp != evaluation_stamp:
        stored = Evaluation.objects.filter(pk=pk).values_list("calibration", flat=True).first()
        held = _HeldCalibration(evaluation_stamp, stored, "", None)
    if held.schema_stamp != stamp:
        held = held._replace(schema_stamp=stamp, plausible=_prepare(schema, held.stored))
        _calibrations.put(pk, held, 200 * (len(schema.labels) + len(schema.features)))
    return held.plausible


def store_calibration(schema: Schema, calibration: Calibration | None) -> dict[str, Any] | None:
    if calibration is None:
        return None
    return {
        "for": _measure(schema),
        "sample_count": schema.dataset.sample_count,
        "default": calibration.default,
        "by_label": list(calibration.by_label.items()),
    }


def _prepare(schema: Schema, stored: dict[str, Any] | None) -> PlausibleLabels | None:
    if stored is None or stored["for"] != _measure(schema):
        return None
    if not 1 / _OUTGROWN <= schema.dataset.sample_count / stored["sample_count"] <= _OUTGROWN:
        return None
    calibration = Calibration(stored["default"], dict(stored["by_label"]))
    return PlausibleLabels(calibration, [label.code for label in schema.labels if label.sample_count])


def _measure(schema: Schema) -> list[Any]:
    return [asdict(schema.settings), [[each.pk, each.weight] for each in schema.features if each.weight]]
