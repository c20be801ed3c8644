"""What was changed, taking it back, and doing it again."""

from datetime import timedelta
from itertools import accumulate
from typing import Any

import orjson
from django.apps import apps
from django.conf import settings
from django.db.models import Count, Q, QuerySet, Sum
from django.utils import timezone

from classifier.errors import Conflict
from classifier.models import Batch, Change, Dataset, Feature, Role, Sample
from classifier.models.changes import REDOABLE
from classifier.services.access import Actor, require_role
from classifier.services.database import chunks
from classifier.services.store.changes import Edit, editing, forget_redo, locked, release, sample_bytes

MOST_UNDOABLE = 1000
REDO_KEPT = timedelta(days=7)


def changes_of(*, user: Actor, dataset: Dataset) -> QuerySet[Change]:
    """Newest first."""
    require_role(user, dataset, Role.EDITOR)
    return dataset.changes.select_related("user").defer("touched", "undo_steps").order_by("-revision")


def next_to_undo(dataset: Dataset) -> Change | None:
    return dataset.changes.filter(state=Change.State.UNDOABLE).order_by("-revision").first()


def next_to_redo(dataset: Dataset) -> Change | None:
    """The one undone last. Any new edit ends redo, so those that remain were undone from newest to oldest."""
    return dataset.changes.filter(REDOABLE).order_by("revision").first()


def is_import(change: Change) -> bool:
    """Nothing else shows or hides a whole batch."""
    return any(step[:2] == ["set", "batch"] for step in change.undo_steps)


def needs_confirming(user: Actor, change: Change) -> bool:
    """Whether a person should be asked before this change is undone."""
    return change.user_id != user.pk or is_import(change)


def undo(*, user: Actor, dataset: Dataset, revision: int | None = None) -> Change:
    """Take back the latest change that still stands. With `revision`, only if it is that one."""
    with editing(user=user, dataset=dataset) as edit:
        change = next_to_undo(edit.dataset)
        if change is None:
            raise Conflict("There is nothing to undo.")
        if revision not in (None, change.revision):
            raise Conflict(f"Nothing was undone, because the latest change is now another: {change.summary}")
        _reverse(edit, change, "Undid", Change.State.UNDONE)
    return change


def redo(*, user: Actor, dataset: Dataset, revision: int | None = None) -> Change:
    """Make again the change that was undone last. With `revision`, only if it is that one."""
    with editing(user=user, dataset=dataset) as edit:
        change = next_to_redo(edit.dataset)
        if change is None:
            raise Conflict(
                f"There is nothing to redo. Redo lasts until the next edit, or {REDO_KEPT.days} days."
            )
        if revision not in (None, change.revision):
            raise Conflict(f"Nothing was redone, because the next to redo is now another: {change.summary}")
        _reverse(edit, change, "Redid", Change.State.UNDOABLE)
    return change


def _reverse(edit: Edit, change: Change, verb: str, state: Change.State) -> None:
    """Carry out the change's steps, and leave it with the steps that reverse those in turn."""
    edit.kept_for, samples_before = change.revision, edit.dataset.sample_count
    of_features = any(step[:2] == ["set", "feature"] for step in change.undo_steps)
    features = Feature.every.filter(dataset=edit.dataset).in_bulk() if of_features else {}
    with edit.many_features():
        for step in reversed(change.undo_steps):
            _carry_out(edit, step, features)
    edit.touch(change.touched)
    edit.summary, edit.state = f"{verb}: {change.summary}", Change.State.PASSED_OVER
    newly_hidden = sample_bytes(edit.dataset, samples_before - edit.dataset.sample_count)
    change.undo_bytes = max(change.undo_bytes + newly_hidden, len(orjson.dumps(edit.undo_steps)))
    change.state, change.undo_steps = state, edit.undo_steps
    change.save(update_fields=["state", "undo_steps", "undo_bytes"])


def _carry_out(edit: Edit, step: list[Any], features: dict[int, Feature]) -> None:
    match step:
        case "set", "dataset", _, former:
            edit.set(edit.dataset, **former)
        case "set", "feature", pk, former:
            edit.set(features[pk], **former)
        case "set", "batch", pk, {"state": Batch.State.DISCARDED}:
            edit.set(Batch.objects.get(pk=pk), state=Batch.State.KEPT, kept_for=edit.kept_for)
        case "set", model, pk, former:
            # A nominal value that no sample has may have been erased.
            for row in apps.get_model("classifier", model)._base_manager.filter(pk=pk):
                edit.set(row, **former)
        case "samples", column, value, ids:
            edit.set_samples(column, value, _present(column, ids))
        case "swap", batch_id, with_keys:
            edit.swap_versions(Batch.objects.get(pk=batch_id), with_keys=with_keys)
        case "count", changes:
            edit.count(lost=dict(changes))
        case "added", ids:
            kept = edit.kept_batch(first_id=min(ids), size=len(ids))
            edit.set_samples("batch_id", kept.pk, _present("batch_id", ids))
        case _:
            raise ValueError(f"Unknown undo step {step!r}")


def _present(column: str, ids: list[int]) -> dict[int, int]:
    rows = Sample.every.values_list("pk", column)
    return {pk: value for chunk in chunks(ids) for pk, value in rows.filter(pk__in=chunk)}


def forget_undo(dataset: Dataset) -> None:
    forget_redo(dataset)
    release(dataset, dataset.changes.filter(state=Change.State.UNDOABLE), Change.State.FINAL)


def _expire_redo() -> None:
    """An undo is itself a change, so a dataset with no recent change has no recent undo."""
    for dataset in Dataset.objects.filter(pk__in=Change.objects.filter(REDOABLE).values("dataset")):
        latest = dataset.changes.filter(revision=dataset.revision, time__lt=timezone.now() - REDO_KEPT)
        if latest.exists():
            with locked(dataset) as fresh:
                if fresh.revision == dataset.revision:
                    forget_redo(fresh)


def trim_undo() -> None:
    """Make each dataset's oldest changes final once it keeps too much. Its latest change stays undoable."""
    _expire_redo()
    undoable = Change.objects.filter(state=Change.State.UNDOABLE)
    totals = undoable.values("dataset").annotate(count=Count("pk"), size=Sum("undo_bytes"))
    over = totals.filter(Q(count__gt=MOST_UNDOABLE) | Q(size__gt=settings.LIMITS.undo_bytes, count__gt=1))
    for dataset in Dataset.objects.filter(pk__in=[row["dataset"] for row in over]):
        with locked(dataset):
            changes = undoable.filter(dataset=dataset)
            sizes = dict(changes.order_by("-revision").values_list("revision", "undo_bytes"))
            for place, (revision, held) in enumerate(zip(sizes, accumulate(sizes.values()), strict=True)):
                if place >= MOST_UNDOABLE or (place and held > settings.LIMITS.undo_bytes):
                    release(dataset, changes.filter(revision__lte=revision), Change.State.FINAL)
                    break
