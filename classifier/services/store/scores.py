"""Storing a dataset's scores, switching them off, and carrying them to another dataset."""

from msgspec.structs import replace

from classifier.knn.score_definitions import (
    ScoreHeading,
    ScoresDefinition,
    ScoreSwitch,
    define_scores,
    read_scores,
)
from classifier.knn.scores import NO_SCORES, Scores
from classifier.models import Dataset
from classifier.models.datasets import Formula, new_stamp
from classifier.services.access import Actor
from classifier.services.inputs import flag_field, object_with
from classifier.services.store.changes import Edit, editing
from classifier.services.store.schema import Schema
from classifier.services.store.stored_scores import ScoreCodec
from classifier.services.store.stored_texts import load_labels, load_vocabularies


def set_scores(edit: Edit, by_slot: Scores) -> bool:
    """Whether that changed anything."""
    if not by_slot and not edit.dataset.scores_stamp:
        return False
    row = Formula.objects.get_or_create(dataset=edit.dataset)[0]
    if changed := bool(edit.set(row, scores=ScoreCodec(edit.dataset).encode(by_slot))):
        edit.set(edit.dataset, scores_stamp=new_stamp() if by_slot else "")
        edit.touch(None)
    return changed


def switch_scores(*, user: Actor, dataset: Dataset, data: object) -> None:
    """As one change that can be undone. `data` has the keys of ScoreSwitch."""
    with editing(user=user, dataset=dataset) as edit:
        given = object_with(data, ScoreSwitch, what="The request")
        enabled = flag_field(given.get("enabled", edit.dataset.use_scores), "enabled")
        if edit.set(edit.dataset, use_scores=enabled):
            edit.summary = f"Switched the scores {'on' if enabled else 'off'}"
            edit.touch(None if edit.dataset.scores_stamp else ())


def describe_scores(schema: Schema, scores: Scores | None = None) -> ScoresDefinition:
    """The fitted scores, or `scores` that differ from them only in their terms."""
    scores = schema.fitted_scores if scores is None else scores
    headings = list(map(ScoreHeading, schema.score_names, schema.score_labels, scores.weights.tolist()))
    definition = define_scores(scores, headings, schema.names, schema.layout)
    return replace(definition, enabled=schema.dataset.use_scores)


def restore_scores(edit: Edit, definition: ScoresDefinition) -> None:
    """Give a new dataset, whose samples are stored, the scores of the one that it was made from."""
    edit.set(edit.dataset, use_scores=definition.enabled)
    if not definition.terms:
        return
    features, labels = list(edit.dataset.features.all()), load_labels(edit.dataset, None)
    schema = Schema(edit.dataset, features, labels, load_vocabularies(features, {}), NO_SCORES)
    set_scores(edit, schema.by_slot(read_scores(definition, schema.names, schema.layout, labels.kind.code)))
