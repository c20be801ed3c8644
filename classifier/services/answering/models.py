"""A snapshot as the model that answers, with what the last evaluation left for it.

This is on the path of every answer, so what it needs is prepared once and held.
"""

from dataclasses import asdict
from functools import partial
from typing import Any, NamedTuple

from msgspec import convert

from classifier.kinds.category import CategoryLabels
from classifier.knn.model import Calibrated, Model
from classifier.knn.quality.trust import Trust
from classifier.knn.quality.unusual import UnusualThreshold
from classifier.knn.settings import Settings
from classifier.knn.words import Lexicon
from classifier.models import Dataset, Evaluation
from classifier.services.arrays.snapshots import Snapshot
from classifier.services.recent import Recent
from classifier.services.store.schema import Schema


class _HeldThreshold(NamedTuple):
    threshold: UnusualThreshold
    made_at: int
    fits_stamp: str


class _HeldCalibration(NamedTuple):
    evaluation_stamp: str
    measure: list[Any] | None
    trust: Trust[int] | None
    schema_stamp: str = ""
    holds: bool = False
    # Preparing takes a while for many labels, so the last result is kept for as long as they are the same.
    labels: CategoryLabels | None = None
    prepared: Calibrated = Calibrated()


_thresholds: Recent[_HeldThreshold] = Recent(share=0.01)
_lexicons: Recent[dict[int, Lexicon]] = Recent(share=0.01)
_calibrations: Recent[_HeldCalibration] = Recent(share=0.01)


def model_of(snapshot: Snapshot, evaluation_stamp: str | None = None) -> Model:
    """`evaluation_stamp` is from a fresh read of the dataset; without one it is looked up.

    Its texts are read from the database, so pickle it inside `snapshots.pinned`.
    """
    schema = snapshot.schema
    return Model(
        schema.names,
        schema.layout,
        schema.label_kind,
        snapshot.samples,
        schema.settings,
        schema.weights,
        schema.scores,
        schema.score_names,
        schema.dataset.label_name,
        snapshot.texts,
        _calibrated(schema, evaluation_stamp),
        schema.revision,
        partial(_threshold, schema.dataset),
        _lexicons_of(schema) if schema.layout.textual else {},
    )


def measure_of(schema: Schema) -> list[Any]:
    """All that a calibration depends on, apart from the samples."""
    weights = [
        [each.pk, each.weight, *(each.options.get("shares") or ())] for each in schema.features if each.weight
    ]
    fitted = schema.scores or schema.layout.textual
    return [asdict(schema.settings), weights, *([schema.dataset.scores_stamp] if fitted else [])]


def _lexicons_of(schema: Schema) -> dict[int, Lexicon]:
    """A lexicon follows edits by itself, and starts again when the samples are loaded again."""
    if (lexicons := _lexicons.get(schema.dataset.pk)) is None:
        lexicons = {}
        _lexicons.put(schema.dataset.pk, lexicons, 24 * schema.dataset.sample_count)
    return lexicons


def _threshold(dataset: Dataset, model: Model, settings: Settings) -> UnusualThreshold:
    weights = model.all_weights
    key = (dataset.pk, settings, weights.tobytes(), dataset.scores_stamp, model.least_reach(settings.k))
    held = _thresholds.get(key)
    if held and held.fits_stamp == dataset.stamp:
        return held.threshold
    if held and held.threshold.fits(model.samples, max(1, abs(model.revision - held.made_at))):
        held = held._replace(fits_stamp=dataset.stamp)
    else:
        held = _HeldThreshold(model.new_threshold(settings), model.revision, dataset.stamp)
    _thresholds.put(key, held, 8 * weights.nbytes)
    return held.threshold


def _calibrated(schema: Schema, evaluation_stamp: str | None) -> Calibrated:
    pk = schema.dataset.pk
    if evaluation_stamp is None:
        evaluation_stamp = Dataset.every.filter(pk=pk).values_list("evaluation_stamp", flat=True).first()
    if not evaluation_stamp:
        return Calibrated()
    held = _calibrations.get(pk)
    if held is None or held.evaluation_stamp != evaluation_stamp:
        stored = Evaluation.objects.filter(pk=pk).values_list("calibration", flat=True).first()
        held = _HeldCalibration(
            evaluation_stamp, stored and stored["for"], convert(stored, Trust[int] | None)
        )
    if held.schema_stamp != schema.dataset.stamp:
        held = _prepare(schema, held._replace(schema_stamp=schema.dataset.stamp, holds=False))
        _calibrations.put(pk, held, 200 * (len(schema.labels) + len(schema.features)))
    return held.prepared if held.holds else Calibrated(held.trust)


def _prepare(schema: Schema, held: _HeldCalibration) -> _HeldCalibration:
    trust, labels = held.trust, schema.label_kind
    if trust is None or held.measure != measure_of(schema) or not trust.suits(schema.dataset.sample_count):
        return held
    prepared = held.prepared if held.labels is labels else Calibrated.of(trust, labels)
    return held._replace(holds=True, labels=labels, prepared=prepared)
