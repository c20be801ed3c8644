"""Storing what tuning chose, and reading it back for the features that a dataset has now."""

from dataclasses import asdict

import numpy as np
from msgspec import to_builtins
from numpy.typing import NDArray

from classifier.knn.quality.folds import FoldChoice, TunedSettings
from classifier.knn.settings import Settings
from classifier.models import Change, Dataset, Tuning
from classifier.services.quality.results import TuningReport
from classifier.services.store.history import next_to_undo
from classifier.services.store.schema import Schema

_KEPT = 10


def tuning_in_force(dataset: Dataset, *deferred: str) -> Tuning | None:
    standing = dataset.tunings.exclude(change__state=Change.State.UNDONE)
    return standing.defer(*deferred).order_by("-pk").first()


def revision_to_undo(dataset: Dataset) -> int | None:
    """That of the latest change, if it was a tuning."""
    change = next_to_undo(dataset)
    return change.revision if change and dataset.tunings.filter(change=change).exists() else None


def record_tuning(
    schema: Schema, chosen: TunedSettings, report: TuningReport, *, change: Change | None, start: np.ndarray
) -> None:
    """`start` has the weights that tuning began with, which tell its own zeros from a user's."""
    starts, ids = schema.layout.starts, np.array([feature.pk for feature in schema.features])
    choices = {
        "features": ids.tolist(),
        "dropped": ids[((start > 0) & (chosen.weights == 0))[starts]].tolist(),
        "settings": asdict(chosen.settings),
        "weights": chosen.weights[starts].tolist(),
        "ids": [chosen.first_id, chosen.last_id],
        "rehearsals": [
            [asdict(each.settings), each.weights[starts].tolist(), each.final_weights[starts].tolist()]
            for each in chosen.by_fold
        ],
    }
    if change is None and (earlier := tuning_in_force(schema.dataset, "choices", "report")):
        change = earlier.change
    tunings = Tuning.objects.filter(dataset=schema.dataset)
    tunings.filter(pk__in=list(tunings.order_by("-pk").values_list("pk", flat=True)[_KEPT:])).delete()
    Tuning.objects.create(dataset=schema.dataset, change=change, report=to_builtins(report), choices=choices)


def recall_tuning(schema: Schema) -> TunedSettings | None:
    """The tuning in force. A feature added since has a weight of NaN, which equals no real one."""
    if (tuning := tuning_in_force(schema.dataset)) is None:
        return None
    choices = tuning.choices

    def aligned(weights: list[float]) -> NDArray[np.float64]:
        by_id = dict(zip(choices["features"], weights, strict=True))
        return np.array([by_id.get(feature.pk, np.nan) for feature in schema.features])[schema.layout.places]

    by_fold = tuple(
        FoldChoice(Settings(**settings), aligned(weights), aligned(final))
        for settings, weights, final in choices["rehearsals"]
    )
    return TunedSettings(
        Settings(**choices["settings"]), aligned(choices["weights"]), by_fold, *choices["ids"]
    )


def weights_to_start_from(schema: Schema) -> NDArray[np.float64]:
    """The present weights, with 0 only where a user has turned a feature off."""
    weights = schema.weights.copy()
    if tuning := tuning_in_force(schema.dataset):
        dropped = np.isin([schema.features[at].pk for at in schema.layout.places], tuning.choices["dropped"])
    else:
        dropped = np.full(len(weights), not schema.dataset.settings_by_user)
    weights[dropped & (weights == 0)] = 1
    return weights
