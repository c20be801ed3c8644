"""Finding a dataset's best settings and weights, and applying them as one change that can be undone."""

from collections.abc import Callable

import numpy as np
from django.db import transaction
from msgspec import convert
from msgspec.structs import replace

from classifier.errors import BadInput, Conflict
from classifier.knn.quality.choice import choose_tuning, untuned_weights
from classifier.knn.quality.folds import TunedSettings
from classifier.knn.quality.split_finding import FoundSplit
from classifier.knn.quality.tuning import Progress
from classifier.knn.settings import Settings
from classifier.models import Dataset, Feature, Job, Tuning
from classifier.services.access import Actor
from classifier.services.arrays import snapshots
from classifier.services.arrays.snapshots import Snapshot
from classifier.services.quality.evaluation import evaluate_dataset, is_long
from classifier.services.quality.results import Headline, TuningReport
from classifier.services.quality.splits import find_split, labelled
from classifier.services.quality.tuning_records import (
    StoredTuning,
    has_foreign_weights,
    recall_tuning,
    record_tuning,
    usable_columns,
)
from classifier.services.quality.tuning_report import tuning_report
from classifier.services.store.changes import Edit, editing
from classifier.services.store.datasets import set_settings
from classifier.services.store.schema import Schema
from classifier.services.store.scores import set_scores
from classifier.services.work.job_runs import Run
from classifier.services.work.jobs import start_job
from classifier.values import counted, listed, quote


def start_tuning(*, user: Actor, dataset: Dataset, goal: object = Tuning.Goal.ACCURACY) -> Job:
    options = {"goal": _goal_for(dataset, goal)}
    return start_job(user=user, kind="tune", dataset=dataset, options=options, long=is_long(dataset))


def _goal_for(dataset: Dataset, goal: object) -> str:
    """`accuracy` is the default everywhere. For a number it means the least error."""
    own = Tuning.Goal.MEAN_ABSOLUTE_ERROR if dataset.predicts_number else Tuning.Goal.BALANCED_ACCURACY
    if goal not in (Tuning.Goal.ACCURACY, own):
        raise BadInput(f"goal must be {Tuning.Goal.ACCURACY} or {own}, not {quote(goal)}.", field="goal")
    return own.value if dataset.predicts_number else str(goal)


def run_tuning(run: Run) -> TuningReport:
    if run.job.result:
        return _with_accuracy(convert(run.job.result, TuningReport), run.dataset, run.report)
    return _tune(
        run.user, run.dataset, run.options["goal"], run.report, lambda it: run.commit(it, done=False)
    )


def tune_after_import(*, user: Actor, dataset: Dataset, progress: Progress) -> TuningReport | None:
    """Tune, and report as a tuning job does. None if someone changed the settings meanwhile: theirs stand."""
    try:
        return _tune(user, dataset, Tuning.Goal.ACCURACY, progress)
    except Conflict:
        return None


def _with_accuracy(
    report: TuningReport, dataset: Dataset, progress: Progress, found: FoundSplit | None = None
) -> TuningReport:
    evaluation = evaluate_dataset(dataset, progress, found)
    figures = {name: getattr(evaluation, name) for name in Headline.__struct_fields__}
    return replace(report, **figures) if report.tuned else report


def _tune(
    user: Actor,
    dataset: Dataset,
    goal: str,
    progress: Progress,
    on_stored: Callable[[TuningReport], None] = lambda report: None,
) -> TuningReport:
    snapshot, goal = snapshots.current(dataset), _goal_for(dataset, goal)
    schema = snapshot.schema
    if not len(snapshot.samples):
        raise Conflict("This dataset has no samples yet, so there is nothing to tune on.")
    found = find_split(snapshot)
    tuning, report, result = _choose(snapshot, found, goal, lambda share: progress(0.7 * share))
    with transaction.atomic():
        with editing(user=user, dataset=dataset) as edit:
            undisturbed = edit.dataset.stamp == schema.dataset.stamp
            _apply(edit, schema, report, result)
        report.revision = dataset.revision
        change = dataset.changes.get(revision=dataset.revision) if edit.summary else None
        record_tuning(snapshot, tuning, report, change)
        on_stored(report)
    known = found if undisturbed else None
    return _with_accuracy(report, dataset, lambda share: progress(0.7 + 0.3 * share), known)


def _choose(
    snapshot: Snapshot, found: FoundSplit, goal: str, progress: Progress
) -> tuple[StoredTuning, TuningReport, TunedSettings]:
    """The record to keep, the report, and what to apply: tuning's own choice only if it did better."""
    schema, usable = snapshot.schema, usable_columns(snapshot.schema)
    earlier = recall_tuning(schema)
    present = TunedSettings(schema.settings, schema.weights, scores=schema.fitted_scores)
    # Settings that were fitted to these same samples in another way would win unfairly.
    if earlier is None:
        flattered = has_foreign_weights(schema)
    else:
        flattered = (
            bool(earlier.chosen.by_fold)
            and earlier.relation != found.relation
            and not schema.dataset.settings_by_user
        )
    if flattered:
        present, earlier = TunedSettings(Settings(), usable * untuned_weights(schema.layout)), None
    choice = choose_tuning(
        labelled(snapshot),
        present,
        usable,
        found.split,
        use_scores=schema.dataset.use_scores,
        earlier=earlier.chosen if earlier else None,
        balanced=goal == Tuning.Goal.BALANCED_ACCURACY,
        progress=progress,
    )
    # Settings that stay still need the folds of the tuning that they came from.
    record = earlier.chosen if earlier and not choice.applied else choice.result
    report = tuning_report(schema, goal, *choice, against_defaults=flattered)
    report.split = found.split.kind
    return StoredTuning(record, found.relation), report, choice.result


def _apply(edit: Edit, tuned_on: Schema, report: TuningReport, result: TunedSettings) -> None:
    features = list(Feature.objects.filter(dataset=edit.dataset))
    then, now = (
        [(each.pk, each.weight, each.options) for each in side] for side in (tuned_on.features, features)
    )
    before, after = (
        (each.settings, each.use_scores, each.scores_stamp) for each in (tuned_on.dataset, edit.dataset)
    )
    if then != now or before != after:
        raise Conflict("Someone changed the settings or features during tuning, so they were left alone.")
    phrases = set_settings(edit, report.settings, by_user=False, chose_k=report.applied)
    if reweighted := _reweigh(edit, tuned_on, features, result.weights):
        edit.set(edit.dataset, settings_by_user=False)
        phrases.append(f"reweighted {counted(reweighted, 'feature')}")
    as_they_are = result.scores is tuned_on.fitted_scores and not reweighted
    if not as_they_are and set_scores(edit, tuned_on.by_slot(result.scores)):
        fitted = counted(len(result.scores), "score") if len(result.scores) else "the words' rarities"
        phrases.append(f"fitted {fitted}" if result.scores else "dropped the scores")
    if reweighted and edit.dataset.scores_stamp:
        edit.touch(None)
    if phrases:
        edit.summary = f"Tuned for {report.goal.replace('_', ' ')}: {listed(phrases)}"


def _reweigh(edit: Edit, tuned_on: Schema, features: list[Feature], weights: np.ndarray) -> int:
    """Returns how many features changed. The shares of a feature's parts are among its options."""
    layout = tuned_on.layout
    own, options = layout.split_weights(weights)
    changed = np.unique(layout.places[weights != tuned_on.weights]).tolist()
    with edit.many_features():
        for place in changed:
            shares = {key: value for key, value in options[place].items() if key == "shares"}
            edit.set(features[place], weight=own[place], options=features[place].options | shares)
    return len(changed)
