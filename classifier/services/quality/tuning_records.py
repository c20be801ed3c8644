"""Storing what tuning chose, and reading it back for the features that a dataset has now."""

import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import chain, pairwise, repeat
from typing import NamedTuple

import numpy as np
from django.db.models.functions import Length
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
# Texts have long formulas. Only the tuning before the latest keeps those; an evaluation can fit them again.
_LONG_FORMULAS = 1_000_000
# A feature's weight, or its parts' if it has several. None if it was added after the tuning.
_Weight = float | list[float | None] | None


class StoredTuning(NamedTuple):
    chosen: TunedSettings
    relation: Relation


def tuning_in_force(dataset: Dataset, *deferred: str) -> Tuning | None:
    standing = dataset.tunings.exclude(change__state=Change.State.UNDONE)
    return standing.defer("formulas", *deferred).order_by("-pk").first()


def revision_to_undo(dataset: Dataset) -> int | None:
    """That of the latest change, if it was a tuning."""
    change = next_to_undo(dataset)
    return change.revision if change and dataset.tunings.filter(change=change).exists() else None


def record_tuning(
    snapshot: Snapshot, tuning: StoredTuning, report: TuningReport, change: Change | None
) -> None:
    schema, chosen, layout = snapshot.schema, tuning.chosen, snapshot.schema.layout
    used = [chosen.scores, *chain.from_iterable((each.scores, each.final_scores) for each in chosen.by_fold)]
    formulas, places = _encode_formulas(schema, used)
    ids = np.array([feature.pk for feature in schema.features])
    dropped = usable_columns(schema)[layout.starts] & (np.fmax.reduceat(chosen.weights, layout.starts) == 0)
    choices = {
        "features": ids.tolist(),
        # Those that tuning, and not a user, gave a weight of 0.
        "dropped": ids[dropped].tolist(),
        "relation": to_builtins(tuning.relation),
        "settings": asdict(chosen.settings),
        "weights": _by_feature(layout, chosen.weights),
        "ids": [chosen.first_id, chosen.last_id],
        "all_ids": None if chosen.ids is None else _pack_ids(chosen.ids),
        "rehearsals": [
            [
                asdict(each.settings),
                _by_feature(layout, each.weights),
                _by_feature(layout, each.final_weights),
            ]
            for each in chosen.by_fold
        ],
        # Places among the formulas: the final one, and then two for each fold.
        "scores": places,
        "score_weights": [scores.weights.tolist() for scores in used],
        "last_seen": int(snapshot.samples.ids()[-1]),
    }
    dataset, earlier = schema.dataset, tuning_in_force(schema.dataset, "choices", "report")
    _make_room(dataset, earlier)
    change = change or (earlier.change if earlier else None)
    Tuning.objects.create(
        dataset=dataset, change=change, report=to_builtins(report), choices=choices, formulas=formulas
    )


def _make_room(dataset: Dataset, in_force: Tuning | None) -> None:
    tunings = Tuning.objects.filter(dataset=dataset)
    tunings.filter(pk__in=list(tunings.order_by("-pk").values_list("pk", flat=True)[_KEPT:])).delete()
    long = tunings.alias(length=Length("formulas")).filter(length__gt=_LONG_FORMULAS)
    long.exclude(pk=in_force.pk if in_force else 0).update(formulas="")


def recall_tuning(schema: Schema) -> StoredTuning | None:
    """The tuning in force. A feature added since has a weight of NaN, which equals no real one."""
    if (tuning := tuning_in_force(schema.dataset, "report")) is None:
        return None
    choices, used = tuning.choices, chain(_decode_formulas(schema, tuning), repeat(NO_SCORES))

    def aligned(weights: list[_Weight]) -> NDArray[np.float64]:
        return _by_column(schema, choices["features"], weights)

    scores, folds = next(used), choices["rehearsals"]
    if not tuning.formulas and any(choices.get("score_weights", ())):
        # What a fold chose for itself may have rested on scores that are no longer kept.
        folds = [(choices["settings"], final, final) for _, _, final in folds]
    by_fold = tuple(
        FoldChoice(Settings(**settings), aligned(weights), aligned(final), next(used), next(used))
        for settings, weights, final in folds
    )
    settings, weights = Settings(**choices["settings"]), aligned(choices["weights"])
    first_id, last_id = choices["ids"]
    ids = _unpack_ids(packed) if (packed := choices.get("all_ids")) else None
    chosen = TunedSettings(settings, weights, by_fold, first_id, last_id, scores=scores, ids=ids)
    return StoredTuning(chosen, convert(choices.get("relation", {}), Relation))


def _encode_formulas(schema: Schema, used: Sequence[Scores]) -> tuple[str, list[int]]:
    """A line for each that differs in more than its weights, and the line of each one that is `used`."""
    keys = [(id(scores.terms), scores.unit, scores.logarithmic) for scores in used]
    distinct, codec = dict(zip(keys, used, strict=True)), ScoreCodec(schema.dataset)
    lines = [codec.encode(schema.by_slot(scores)) for scores in distinct.values()]
    return "\n".join(lines), [list(distinct).index(key) for key in keys]


def _decode_formulas(schema: Schema, tuning: Tuning) -> Iterator[Scores]:
    """Those of one line share their terms, which spares an evaluation a copy of the samples."""
    if not tuning.formulas:
        return
    codec, present = ScoreCodec(schema.dataset), np.ones(schema.layout.width, np.bool_)
    lines = [schema.by_column(codec.decode(line)) for line in tuning.formulas.split("\n")]
    all_weights = tuning.choices.get("score_weights") or repeat(None)
    for place, weights in zip(tuning.choices["scores"], all_weights, strict=False):
        yield (lines[place].weighted(np.array(weights)) if weights else lines[place]).on(present)


def _by_feature(layout: Layout, weights: np.ndarray) -> list[_Weight]:
    firsts = np.unique(layout.parts, return_index=True)[1]
    by_part = [None if np.isnan(weight) else weight for weight in weights[firsts].tolist()]
    bounds = pairwise([*layout.parts[layout.starts].tolist(), len(by_part)])
    return [by_part[start] if stop == start + 1 else by_part[start:stop] for start, stop in bounds]


def _by_column(schema: Schema, feature_ids: list[int], weights: list[_Weight]) -> NDArray[np.float64]:
    """The reverse of `_by_feature`, for the features that there are now."""
    by_id, by_part = dict(zip(feature_ids, weights, strict=True)), list[float | None]()
    for feature, kind in zip(schema.features, schema.kinds, strict=True):
        weight, count = by_id.get(feature.pk), kind.parts[-1] + 1
        parts = weight if isinstance(weight, list) else [weight]
        by_part += parts if len(parts) == count else [None] * count
    return np.array(by_part, np.float64)[schema.layout.parts]


def _pack_ids(ids: np.ndarray) -> str:
    """Nearly all the steps between them are 1, so a million take 16 kB."""
    return b64encode(zlib.compress(np.diff(ids, prepend=0).astype("<i8").tobytes())).decode()


def _unpack_ids(packed: str) -> np.ndarray:
    return np.frombuffer(zlib.decompress(b64decode(packed)), "<i8").cumsum()


def is_as_tuned(schema: Schema, tuning: Tuning) -> bool:
    choices = tuning.choices
    return (
        tuning.report.get("score_count", 0) == len(schema.scores)
        and Settings(**choices["settings"]) == schema.settings
        and np.array_equal(_by_column(schema, choices["features"], choices["weights"]), schema.weights)
    )


def samples_since(dataset: Dataset, tuning: Tuning) -> int:
    """How many of the samples it never saw."""
    last_seen = tuning.choices.get("last_seen", tuning.choices["ids"][1])
    return samples_of(dataset).filter(pk__gt=last_seen).count()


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
