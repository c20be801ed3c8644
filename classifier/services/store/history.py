"""What was changed, and taking it back."""

from itertools import accumulate
from typing import Any

from django.apps import apps
from django.conf import settings
from django.db.models import Count, Q, QuerySet, Sum

from classifier.errors import Conflict
from classifier.models import Batch, Change, Dataset, Role, Sample
from classifier.services.access import Actor, require_role
from classifier.services.database import chunks
from classifier.services.store.changes import Edit, editing, locked

MOST_UNDOABLE = 1000


def changes_of(*, user: Actor, dataset: Dataset) -> QuerySet[Change]:
    """Newest first."""
    require_role(user, dataset, Role.EDITOR)
    return dataset.changes.select_related("user").defer("touched", "undo_steps").order_by("-revision")


def next_to_undo(dataset: Dataset) -> Change | None:
    return dataset.changes.filter(state=Change.State.UNDOABLE).order_by("-revision").first()


def undo(*, user: Actor, dataset: Dataset, revision: int | None = None) -> Change:
    """Take back the latest change that still stands. With `revision`, only if it is that one."""
    with editing(user=user, dataset=dataset) as edit:
        change = next_to_undo(edit.dataset)
        if change is None:
            raise Conflict("There is nothing to undo.")
        if revision not in (None, change.revision):
            raise Conflict(f"Nothing was undone, because the latest change is now another: {change.summary}")
        for step in reversed(change.undo_steps):
            _take_back(edit, step)
        edit.touch(change.touched)
        edit.summary, edit.state = f"Undid: {change.summary}", Change.State.PASSED_OVER
        _release(edit.dataset, Change.objects.filter(pk=change.pk), Change.State.UNDONE)
    change.state = Change.State.UNDONE
    return change


def _take_back(edit: Edit, step: list[Any]) -> None:
    match step:
        case "set", "dataset", _, former:
            edit.set(edit.dataset, **former)
        case "set", model, pk, former:
            apps.get_model("classifier", model)._base_manager.filter(pk=pk).update(**former)
        case "samples", column, value, ids:
            edit.write_samples(column, value, ids)
        case "swap", batch_id, with_keys:
            edit.swap_versions(Batch.objects.get(pk=batch_id), with_keys=with_keys)
        case "count", changes:
            edit.count(lost=dict(changes))
        case "added", ids:
            for chunk in chunks(ids):
                Sample.every.filter(pk__in=chunk).delete()
        case _:
            raise ValueError(f"Unknown undo step {step!r}")


def _release(dataset: Dataset, changes: QuerySet[Change], state: Change.State) -> None:
    """Let go of what was kept for undoing these changes."""
    kept = dataset.batches.filter(state=Batch.State.KEPT, kept_for__in=changes.values("revision"))
    kept.update(state=Batch.State.DISCARDED)
    changes.update(state=state, undo_steps=[], undo_bytes=0)


def forget_undo(dataset: Dataset) -> None:
    _release(dataset, dataset.changes.filter(state=Change.State.UNDOABLE), Change.State.FINAL)


def trim_undo() -> None:
    """Make each dataset's oldest changes final once it keeps too much. Its latest change stays undoable."""
    undoable = Change.objects.filter(state=Change.State.UNDOABLE)
    totals = undoable.values("dataset").annotate(count=Count("pk"), size=Sum("undo_bytes"))
    over = totals.filter(Q(count__gt=MOST_UNDOABLE) | Q(size__gt=settings.LIMITS.undo_bytes, count__gt=1))
    for dataset in Dataset.objects.filter(pk__in=[row["dataset"] for row in over]):
        with locked(dataset):
            changes = undoable.filter(dataset=dataset)
            sizes = dict(changes.order_by("-revision").values_list("revision", "undo_bytes"))
            for place, (revision, held) in enumerate(zip(sizes, accumulate(sizes.values()), strict=True)):
                if place >= MOST_UNDOABLE or (place and held > settings.LIMITS.undo_bytes):
                    _release(dataset, changes.filter(revision__lte=revision), Change.State.FINAL)
                    break
