"""Storing what tuning chose, and reading it back for the features that a dataset has now."""

from dataclasses import asdict
from typing import NamedTuple

import numpy as np
from msgspec import Struct, convert, to_builtins
from numpy.typing import NDArray

from classifier.knn.quality.folds import FoldChoice, TunedSettings
from classifier.knn.settings import Settings
from classifier.models import Change, Dataset, Tuning
from classifier.services.quality.results import TuningReport
from classifier.services.store.history import next_to_undo
from classifier.services.store.schema import Schema

_KEPT = 10


class Relation(Struct, frozen=True):
    """What relates the rows: a column's source, or RUNS, COPIES or ORDER. It is stored with the results."""

    group: str = ""
    time: str = ""


class StoredTuning(NamedTuple):
    chosen: TunedSettings
    relation: Relation


def tuning_in_force(dataset: Dataset, *deferred: str) -> Tuning | None:
    standing = dataset.tunings.exclude(change__state=Change.State.UNDONE)
    return standing.defer(*deferred).order_by("-pk").first()


def revision_to_undo(dataset: Dataset) -> int | None:
    """That of the latest change, if it was a tuning."""
    change = next_to_undo(dataset)
    return change.revision if change and dataset.tunings.filter(change=change).exists() else None


def record_tuning(schema: Schema, tuning: StoredTuning, report: TuningReport, change: Change | None) -> None:
    chosen, starts = tuning.chosen, schema.layout.starts
    ids = np.array([feature.pk for feature in schema.features])

    def by_feature(weights: np.ndarray) -> list[float | None]:
        return [None if np.isnan(weight) else weight for weight in weights[starts].tolist()]

    choices = {
        "features": ids.tolist(),
        # Those that tuning, and not a user, gave a weight of 0.
        "dropped": ids[(usable_columns(schema) & (chosen.weights == 0))[starts]].tolist(),
        "relation": to_builtins(tuning.relation),
        "settings": asdict(chosen.settings),
        "weights": by_feature(chosen.weights),
        "ids": [chosen.first_id, chosen.last_id],
        "rehearsals": [
            [asdict(each.settings), by_feature(each.weights), by_feature(each.final_weights)]
            for each in chosen.by_fold
        ],
    }
    if change is None and (earlier := tuning_in_force(schema.dataset, "choices", "report")):
        change = earlier.change
    tunings = Tuning.objects.filter(dataset=schema.dataset)
    tunings.filter(pk__in=list(tunings.order_by("-pk").values_list("pk", flat=True)[_KEPT:])).delete()
    Tuning.objects.create(dataset=schema.dataset, change=change, report=to_builtins(report), choices=choices)


def recall_tuning(schema: Schema) -> StoredTuning | None:
    """The tuning in force. A feature added since has a weight of NaN, which equals no real one."""
    if (tuning := tuning_in_force(schema.dataset)) is None:
        return None
    choices = tuning.choices

    def aligned(weights: list[float | None]) -> NDArray[np.float64]:
        by_id = dict(zip(choices["features"], weights, strict=True))
        return np.array([by_id.get(feature.pk) for feature in schema.features], float)[schema.layout.places]

    by_fold = tuple(
        FoldChoice(Settings(**settings), aligned(weights), aligned(final))
        for settings, weights, final in choices["rehearsals"]
    )
    chosen = TunedSettings(
        Settings(**choices["settings"]), aligned(choices["weights"]), by_fold, *choices["ids"]
    )
    return StoredTuning(chosen, convert(choices.get("relation", {}), Relation))


def is_as_tuned(schema: Schema) -> bool:
    tuning = recall_tuning(schema)
    if tuning is None:
        return False
    return tuning.chosen.settings == schema.settings and np.array_equal(tuning.chosen.weights, schema.weights)


def has_foreign_weights(schema: Schema) -> bool:
    """For a dataset that has not been tuned: whether it is a copy of one that has."""
    return not schema.dataset.settings_by_user and bool((schema.weights != 1).any())


def usable_columns(schema: Schema) -> NDArray[np.bool_]:
    """All but those of the features that a user has turned off."""
    if tuning := tuning_in_force(schema.dataset, "report"):
        dropped = np.isin([each.pk for each in schema.features], tuning.choices["dropped"])
        return (schema.weights > 0) | dropped[schema.layout.places]
    return (schema.weights > 0) | (not schema.dataset.settings_by_user)
