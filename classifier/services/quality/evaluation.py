"""Evaluating a dataset, storing the result, and keeping it fresh."""

import time
from datetime import timedelta
from itertools import islice

from django.db.models import Exists, F, OuterRef
from django.utils import timezone
from msgspec import to_builtins

from classifier.knn.quality.assessment import assess
from classifier.knn.quality.doubts import doubts
from classifier.knn.quality.number_doubts import number_doubts
from classifier.knn.quality.predictions import NumberPredictions
from classifier.knn.quality.screening import screen
from classifier.knn.quality.split_finding import FoundSplit
from classifier.knn.quality.suspects import Suspect
from classifier.knn.quality.tuning import Progress
from classifier.models import Dataset, Evaluation, Job
from classifier.models.datasets import new_stamp
from classifier.services.access import OPERATOR, Actor
from classifier.services.arrays import snapshots
from classifier.services.arrays.snapshots import Snapshot
from classifier.services.quality.calibration import stored_calibration
from classifier.services.quality.doubts import replace_doubts
from classifier.services.quality.evaluation_findings import confusion_cells, find
from classifier.services.quality.evaluation_report import describe_evaluation, evaluated_revision
from classifier.services.quality.evidence import weigh
from classifier.services.quality.results import EvaluationReport
from classifier.services.quality.splits import find_split, labelled
from classifier.services.quality.tuning_records import recall_tuning
from classifier.services.store.changes import locked
from classifier.services.work.job_runs import Run
from classifier.services.work.jobs import start_job

MAX_DOUBTS = 5000
_EVALUATING_KINDS = ("evaluate", "tune", "import")
_LONG_CELLS = 500_000
# A refresh waits for a pause in the editing: a second, and more for each cell, up to two minutes.
_PAUSE_A_CELL = 4e-6
_LONGEST_PAUSE = 120
# After an evaluation, a dataset rests this many times as long as it took. Answers keep most of the machine.
_REST = 10


def is_long(dataset: Dataset) -> bool:
    return dataset.cell_count > _LONG_CELLS


def start_evaluation(*, user: Actor, dataset: Dataset) -> Job:
    options = {"stamp": dataset.stamp}
    return start_job(user=user, kind="evaluate", dataset=dataset, options=options, long=is_long(dataset))


def run_evaluation(run: Run) -> EvaluationReport:
    dataset = run.dataset
    stored = Evaluation.objects.defer("cells").filter(dataset=dataset, stamp=dataset.stamp).first()
    # One stored by 0.1.0 was not checked for related rows.
    if stored and stored.findings.get("relation") is not None:
        return describe_evaluation(snapshots.current(dataset).schema, stored)
    return evaluate_dataset(dataset, run.report)


def evaluate_dataset(
    dataset: Dataset, progress: Progress, found: FoundSplit | None = None
) -> EvaluationReport:
    """Evaluate the present revision, store the result, and describe it. `found` is its split, if known."""
    snapshot = snapshots.indexed(dataset)
    began = time.monotonic()
    schema = snapshot.schema
    row = Evaluation(
        dataset=dataset, revision=schema.revision, stamp=schema.dataset.stamp, findings={}, cells={}
    )
    suspects = (
        _measure(snapshot, found or find_split(snapshot), row, progress) if len(snapshot.samples) > 1 else []
    )
    progress(1)
    row.rests_until = timezone.now() + timedelta(seconds=_REST * (time.monotonic() - began))
    with locked(dataset):
        if not Evaluation.objects.filter(dataset=dataset, revision__gt=row.revision).exists():
            row.save()
            replace_doubts(schema, suspects)
            dataset.evaluation_stamp = new_stamp()
            dataset.save(update_fields=["evaluation_stamp"])
    return describe_evaluation(schema, row)


def _measure(snapshot: Snapshot, found: FoundSplit, row: Evaluation, progress: Progress) -> list[Suspect]:
    """Fill in the row, and return the doubts."""
    schema, samples, split = snapshot.schema, snapshot.samples, found.split
    tuning, measure = recall_tuning(schema), (schema.settings, schema.weights, schema.scores)
    predictions, trust = assess(labelled(snapshot), *measure, split, tuning and tuning.chosen, progress)
    screening = screen(samples, schema.weights)
    findings = find(snapshot, found, predictions, screening, tuning)
    if isinstance(predictions, NumberPredictions):
        ranked = number_doubts(samples, predictions.review, screening)
    else:
        ranked, findings.overlapping = doubts(predictions.review, screening)
        row.cells = confusion_cells(predictions)
    row.findings, row.calibration = to_builtins(findings), stored_calibration(schema, trust)
    suspects = list(islice(ranked, MAX_DOUBTS + schema.dataset.kept_samples.count()))
    return [
        suspect._replace(suggested=evidence.suggested)
        for suspect, evidence in zip(suspects, weigh(snapshot, suspects, split), strict=True)
        if evidence
    ]


def refresh_stale() -> None:
    """Start evaluating one dataset that has changed, unless such a refresh is already under way."""
    refreshes = Job.objects.filter(kind="evaluate", user=None)
    if refreshes.filter(state__in=Job.OPEN).exists():
        return
    stale = (
        Dataset.objects.exclude(evaluation__stamp=F("stamp"))
        .exclude(evaluation__rests_until__gt=timezone.now())
        .exclude(sample_count=0, evaluation=None)
        .exclude(
            Exists(Job.objects.filter(dataset=OuterRef("pk"), state__in=Job.OPEN, kind__in=_EVALUATING_KINDS))
        )
        .order_by(F("evaluation__rests_until").asc(nulls_first=True), "sample_count")
    )
    for dataset in stale.defer("import_profile"):
        earlier = refreshes.filter(dataset=dataset)
        # One that failed, or was cancelled, is not tried again until the dataset changes.
        if _is_due(dataset) and not earlier.filter(options__stamp=dataset.stamp).exists():
            earlier.delete()
            start_evaluation(user=OPERATOR, dataset=dataset)
            return


def _is_due(dataset: Dataset) -> bool:
    """Whether the editing has paused, or has gone on too long to wait for."""
    evaluated = evaluated_revision(dataset) or 0
    times = dataset.changes.filter(revision__gt=evaluated).order_by("revision").values_list("time", flat=True)
    pause = timedelta(seconds=min(_LONGEST_PAUSE, 1 + _PAUSE_A_CELL * dataset.cell_count))
    now, first, last = timezone.now(), times.first(), times.last()
    return first is None or last is None or now - last >= pause or now - first >= 10 * pause
