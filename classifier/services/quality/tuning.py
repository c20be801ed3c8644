"""Finding a dataset's best settings and weights, and applying them as one change that can be undone."""

from collections.abc import Callable
from dataclasses import asdict

from django.db import transaction
from msgspec import convert
from msgspec.structs import replace

from classifier.errors import BadInput, Conflict
from classifier.knn.quality.folds import TunedSettings
from classifier.knn.quality.tuning import MIN_SAMPLES, Progress, tune
from classifier.models import Dataset, Feature, Job, Tuning
from classifier.services.access import Actor
from classifier.services.arrays import snapshots
from classifier.services.quality.evaluation import evaluate_dataset, is_long
from classifier.services.quality.results import Changed, Headline, TuningReport
from classifier.services.quality.tuning_records import record_tuning, weights_to_start_from
from classifier.services.store.changes import Edit, editing
from classifier.services.store.datasets import set_settings
from classifier.services.store.schema import Schema
from classifier.services.work.job_runs import Run
from classifier.services.work.jobs import start_job
from classifier.values import counted, listed, quote


def start_tuning(*, user: Actor, dataset: Dataset, goal: object = Tuning.Goal.ACCURACY) -> Job:
    if goal not in Tuning.Goal.values:
        raise BadInput(f"goal must be {' or '.join(Tuning.Goal.values)}, not {quote(goal)}.", field="goal")
    return start_job(user=user, kind="tune", dataset=dataset, options={"goal": goal}, long=is_long(dataset))


def run_tuning(run: Run) -> TuningReport:
    if run.job.result:
        report = convert(run.job.result, TuningReport)
    else:
        goal, progress = run.options["goal"], run.part(0, 0.7)
        report = _tune(run.user, run.dataset, goal, progress, lambda it: run.commit(it, done=False))
    return _with_accuracy(report, run.dataset, run.part(0.7, 1))


def tune_after_import(*, user: Actor, dataset: Dataset, progress: Progress) -> TuningReport | None:
    """Tune, and report as a tuning job does. None if someone changed the settings meanwhile: theirs stand."""
    try:
        report = _tune(user, dataset, Tuning.Goal.ACCURACY, lambda share: progress(0.7 * share))
    except Conflict:
        return None
    return _with_accuracy(report, dataset, lambda share: progress(0.7 + 0.3 * share))


def _with_accuracy(report: TuningReport, dataset: Dataset, progress: Progress) -> TuningReport:
    evaluation = evaluate_dataset(dataset, progress)
    figures = {name: getattr(evaluation, name) for name in Headline.__struct_fields__}
    return replace(report, **figures) if report.tuned else report


def _tune(
    user: Actor,
    dataset: Dataset,
    goal: str,
    progress: Progress,
    on_stored: Callable[[TuningReport], None] = lambda report: None,
) -> TuningReport:
    snapshot = snapshots.current(dataset)
    schema = snapshot.schema
    if not len(snapshot.samples):
        raise Conflict("This dataset has no samples yet, so there is nothing to tune on.")
    start = weights_to_start_from(schema)
    balanced = goal == Tuning.Goal.BALANCED_ACCURACY
    rank, places = schema.label_kind.rank, schema.layout.places
    chosen = tune(
        snapshot.samples, schema.settings, start, rank, places=places, balanced=balanced, progress=progress
    )
    report = _report(schema, chosen, goal)
    with transaction.atomic():
        with editing(user=user, dataset=dataset) as edit:
            _apply(edit, schema, chosen, goal)
        report.revision = dataset.revision
        change = dataset.changes.get(revision=dataset.revision) if edit.summary else None
        record_tuning(schema, chosen, report, change=change, start=start)
        on_stored(report)
    return report


def _apply(edit: Edit, tuned_on: Schema, chosen: TunedSettings, goal: str) -> None:
    features = list(Feature.objects.filter(dataset=edit.dataset))
    then, now = ([(each.pk, each.weight) for each in side] for side in (tuned_on.features, features))
    if then != now or tuned_on.settings != edit.dataset.settings:
        raise Conflict("Someone changed the settings or features during tuning, so they were left alone.")
    phrases = set_settings(edit, chosen.settings, by_user=False)
    weights = zip(features, chosen.weights[tuned_on.layout.starts].tolist(), strict=True)
    if reweighted := sum(bool(edit.set(feature, weight=weight)) for feature, weight in weights):
        edit.set(edit.dataset, settings_by_user=False)
        phrases.append(f"reweighted {counted(reweighted, 'feature')}")
    if phrases:
        edit.summary = f"Tuned for {goal.replace('_', ' ')}: {listed(phrases)}"


def _report(schema: Schema, chosen: TunedSettings, goal: str) -> TuningReport:
    before, after = asdict(schema.settings), asdict(chosen.settings)
    weights = zip(schema.features, chosen.weights[schema.layout.starts].tolist(), strict=True)
    return TuningReport(
        goal=str(goal),
        tuned=bool(chosen.by_fold),
        message=_message(schema, chosen),
        settings=chosen.settings,
        changed_settings=[Changed(key, before[key], now) for key, now in after.items() if before[key] != now],
        changed_weights=[Changed(each.name, each.weight, now) for each, now in weights if each.weight != now],
        untuned_accuracy=chosen.untuned_accuracy,
    )


def _message(schema: Schema, chosen: TunedSettings) -> str:
    settings = chosen.settings
    if not chosen.by_fold:
        return (
            f"Tuning needs {MIN_SAMPLES} samples, two labels and a feature that varies, so k was simply "
            f"set to {settings.k}. Accuracy cannot be judged yet."
        )
    used = int((chosen.weights[schema.layout.starts] > 0).sum())
    return (
        f"Tuning chose k = {settings.k}, {settings.metric} distance and a {settings.vote} vote, "
        f"on {used:,} of {counted(len(schema.features), 'feature')}."
    )
