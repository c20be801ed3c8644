"""Storing what tuning chose, and reading it back for the features that a dataset has now."""

from dataclasses import asdict
from itertools import chain, pairwise, repeat
from typing import NamedTuple

import numpy as np
from msgspec import convert, to_builtins
from numpy.typing import NDArray

from classifier.kinds.layout import Layout
from classifier.knn.quality.choice import untuned_weights
from classifier.knn.quality.folds import FoldChoice, TunedSettings
from classifier.knn.quality.split_finding import Relation
from classifier.knn.scores import NO_SCORES, Scores
from classifier.knn.settings import Settings
from classifier.models import Change, Dataset, Tuning
from classifier.services.arrays.snapshots import Snapshot
from classifier.services.quality.results import TuningReport
from classifier.services.store.browsing import samples_of
from classifier.services.store.history import next_to_undo
from classifier.services.store.schema import Schema
from classifier.services.store.stored_scores import ScoreCodec

_KEPT = 10
# A feature's weight, or its parts' if it has several. None if it was added after the tuning.
_Weight = float | list[float | None] | None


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


def record_tuning(
    snapshot: Snapshot, tuning: StoredTuning, report: TuningReport, change: Change | None
) -> None:
    schema = snapshot.schema
    chosen, starts, codec = tuning.chosen, schema.layout.starts, ScoreCodec(schema.dataset)
    used = [
        chosen.scores,
        *(scores for each in chosen.by_fold for scores in (each.scores, each.final_scores)),
    ]
    distinct = list(dict.fromkeys(used))
    ids = np.array([feature.pk for feature in schema.features])

    def by_feature(weights: np.ndarray) -> list[_Weight]:
        return _by_feature(schema.layout, weights)

    dropped = usable_columns(schema)[starts] & (np.maximum.reduceat(chosen.weights, starts) == 0)
    choices = {
        "features": ids.tolist(),
        # Those that tuning, and not a user, gave a weight of 0.
        "dropped": ids[dropped].tolist(),
        "relation": to_builtins(tuning.relation),
        "settings": asdict(chosen.settings),
        "weights": by_feature(chosen.weights),
        "ids": [chosen.first_id, chosen.last_id],
        "rehearsals": [
            [asdict(each.settings), by_feature(each.weights), by_feature(each.final_weights)]
            for each in chosen.by_fold
        ],
        "formulas": [codec.encode(schema.by_slot(scores)) for scores in distinct],
        # Places among the formulas: the final one, and then two for each fold.
        "scores": [distinct.index(scores) for scores in used],
        "last_seen": int(snapshot.samples.ids()[-1]),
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

    def aligned(weights: list[_Weight]) -> NDArray[np.float64]:
        return _by_column(schema, choices["features"], weights)

    codec, present = ScoreCodec(schema.dataset), np.ones(len(schema.slots), np.bool_)
    formulas = [schema.by_column(codec.decode(each)).on(present) for each in choices.get("formulas", ())]
    used = chain((formulas[place] for place in choices.get("scores", ())), repeat(NO_SCORES))
    scores = next(used)
    by_fold = tuple(
        FoldChoice(
            Settings(**settings), aligned(weights), aligned(final), *_sharing_terms(next(used), next(used))
        )
        for settings, weights, final in choices["rehearsals"]
    )
    settings, (first_id, last_id) = Settings(**choices["settings"]), choices["ids"]
    chosen = TunedSettings(settings, aligned(choices["weights"]), by_fold, first_id, last_id, scores=scores)
    return StoredTuning(chosen, convert(choices.get("relation", {}), Relation))


def _by_feature(layout: Layout, weights: np.ndarray) -> list[_Weight]:
    firsts = np.unique(layout.parts, return_index=True)[1]
    by_part = [None if np.isnan(weight) else weight for weight in weights[firsts].tolist()]
    bounds = pairwise([*layout.parts[layout.starts].tolist(), len(by_part)])
    return [by_part[start] if stop == start + 1 else by_part[start:stop] for start, stop in bounds]


def _by_column(schema: Schema, feature_ids: list[int], weights: list[_Weight]) -> NDArray[np.float64]:
    """The reverse of `_by_feature`, for the features that there are now."""
    by_id, by_part = dict(zip(feature_ids, weights, strict=True)), list[float | None]()
    for feature, kind in zip(schema.features, schema.kinds, strict=True):
        weight = by_id.get(feature.pk)
        by_part += weight if isinstance(weight, list) else [weight] * (kind.parts[-1] + 1)
    return np.array(by_part, np.float64)[schema.layout.parts]


def _sharing_terms(own: Scores, final: Scores) -> tuple[Scores, Scores]:
    """A fold's two sets differ in weight at most. Sharing their terms spares a copy of the samples."""
    return final.weighted(own.weights) if own and final else own, final


def is_as_tuned(schema: Schema) -> bool:
    tuning = recall_tuning(schema)
    if tuning is None:
        return False
    chosen = tuning.chosen
    same_scores = len(chosen.scores) == len(schema.scores)
    return (
        same_scores and chosen.settings == schema.settings and np.array_equal(chosen.weights, schema.weights)
    )


def samples_since_tuning(dataset: Dataset) -> int:
    """How many of the samples the tuning in force never saw. 0 if there is none."""
    if (tuning := tuning_in_force(dataset, "report")) is None:
        return 0
    return (
        samples_of(dataset).filter(pk__gt=tuning.choices.get("last_seen", tuning.choices["ids"][1])).count()
    )


def has_foreign_weights(schema: Schema) -> bool:
    """For a dataset that has not been tuned: whether it is a copy of one that has."""
    layout = schema.layout
    left_out = np.isin(layout.places, layout.textual) & (schema.weights == 0)  # as an import leaves free text
    reweighted = bool(((schema.weights != untuned_weights(layout)) & ~left_out).any())
    return (reweighted and not schema.dataset.settings_by_user) or bool(schema.fitted_scores)


def usable_columns(schema: Schema) -> NDArray[np.bool_]:
    """All but those of the features that a user has turned off. A feature's parts go together."""
    usable = np.array([feature.weight > 0 for feature in schema.features], np.bool_)
    if tuning := tuning_in_force(schema.dataset, "report"):
        usable |= np.isin([each.pk for each in schema.features], tuning.choices["dropped"])
    elif not schema.dataset.settings_by_user:
        usable[:] = True
    return usable[schema.layout.places]
