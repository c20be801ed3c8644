"""The one way to write to a dataset: under its lock, as one revision, noting how to undo each step."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from math import isqrt
from typing import Any

import orjson
from django.conf import settings
from django.db import connection, transaction
from django.db.models import F, Max, Model, QuerySet

from classifier.kinds.layout import Layout
from classifier.knn.settings import Settings, check_metric
from classifier.lazy import lazy
from classifier.models import (
    Batch,
    Category,
    Change,
    Dataset,
    Doubt,
    Evaluation,
    Feature,
    Job,
    Label,
    Role,
    Sample,
    Tuning,
)
from classifier.models.changes import REDOABLE
from classifier.models.datasets import new_stamp
from classifier.services.access import Actor, no_such_dataset, require_role
from classifier.services.database import Select, chunks, fetch_rows
from classifier.services.store.schema import Schema, schema_of
from classifier.values import counted

# Past this many samples, applying a change to the arrays is no quicker than loading them again.
MOST_TOUCHED = 20_000

_SWAPPED = ["label_id", "name", "packed", "extra_json", "number", "texts_json"]
_SWAP = """
    UPDATE {table} SET revision = %s, {assignments} FROM (
        SELECT hidden.version_of AS target, {of_hidden} FROM {table} hidden WHERE {in_batch}
        UNION ALL
        SELECT hidden.id, {of_shown} FROM {table} hidden
        JOIN {table} shown ON shown.id = hidden.version_of WHERE {in_batch}
    ) other WHERE {table}.id = other.target
"""
_SET_FEATURE = f"""
    UPDATE {Feature._meta.db_table} SET name = %s, options = %s, weight = %s, removed = %s, moved_to = %s
    WHERE id = %s
"""
_USED_LABELS = f"SELECT COUNT(*) FROM {Label._meta.db_table} WHERE dataset_id = %s AND sample_count > 0"
_dataset = Select(Dataset, "id = %s AND state <> 'deleted'", deferred=["import_profile"])


def _feature_row(feature: Feature) -> tuple[Any, ...]:
    options = orjson.dumps(feature.options).decode()
    return feature.name, options, feature.weight, feature.removed, feature.moved_to, feature.pk


def _swap_sql(*, with_keys: bool) -> str:
    columns = [*_SWAPPED, '"key"'] if with_keys else _SWAPPED
    return _SWAP.format(
        table=Sample._meta.db_table,
        assignments=", ".join(f"{column} = other.{column}" for column in columns),
        of_hidden=", ".join(f"hidden.{column}" for column in columns),
        of_shown=", ".join(f"shown.{column}" for column in columns),
        in_batch="hidden.dataset_id = %s AND hidden.id >= %s AND hidden.batch_id = %s",
    )


class Edit:
    """A change being made. One that sets no `summary` changed nothing, and leaves no revision."""

    def __init__(self, dataset: Dataset):
        self.dataset = dataset
        self.revision = dataset.revision + 1
        self.former_label_kind = dataset.label_kind
        self.summary = ""
        self.state = Change.State.UNDOABLE
        self.touched: set[int] | None = set()
        self.undo_steps: list[list[Any]] = []
        self.kept_samples = 0
        self.kept_for = self.revision
        self._unsaved: set[Feature] | None = None

    @lazy
    def schema(self) -> Schema:
        """As it was before this edit; read it before changing features or labels."""
        return schema_of(self.dataset)

    def read_schema(self) -> None:
        """Later steps may ask for the schema, which must not then be made from half an edit."""
        self.schema = schema_of(self.dataset)

    def touch(self, ids: Iterable[int] | None) -> None:
        """Note samples that the arrays must read again; None means all of them."""
        if ids is not None and self.touched is not None:
            self.touched.update(ids)
        if ids is None or len(self.touched or ()) > MOST_TOUCHED:
            self.touched = None

    def set(self, row: Model, **fields: Any) -> dict[str, Any]:
        """Change a dataset, feature, label, value or batch. Returns the former values of what did change."""
        former = {name: getattr(row, name) for name, value in fields.items() if getattr(row, name) != value}
        if former:
            for name in former:
                setattr(row, name, fields[name])
            if self._unsaved is not None and isinstance(row, Feature):
                self._unsaved.add(row)
            else:
                row.save(update_fields=list(former))
            if isinstance(row, Label | Category):
                # Not a step to undo: caches go by the stamp, so an old one must never come back.
                self.dataset.categories_stamp = new_stamp()
            self.undo_steps.append(["set", row._meta.model_name, row.pk, former])
        return former

    @contextmanager
    def many_features(self) -> Iterator[None]:
        """Features that are `set` inside are saved at the end, which for thousands is far quicker."""
        unsaved = self._unsaved = set()
        yield
        self._unsaved = None
        if unsaved:
            with connection.cursor() as cursor:
                cursor.executemany(_SET_FEATURE, list(map(_feature_row, unsaved)))

    def set_samples(self, column: str, value: int, former: Mapping[int, int]) -> None:
        """Give samples another `label_id` or `batch_id`; `former` has each one's present value, by id."""
        ids_by_value = defaultdict(list)
        for sample_id, former_value in former.items():
            ids_by_value[former_value].append(sample_id)
        self.undo_steps += [["samples", column, old, ids] for old, ids in ids_by_value.items()]
        for chunk in chunks(list(former)):
            Sample.every.filter(pk__in=chunk).update(revision=self.revision, **{column: value})
        self.touch(former)

    def swap_versions(self, batch: Batch, *, with_keys: bool) -> None:
        """Exchange each hidden row of the batch with the sample it is a version of.

        Leaving the keys alone spares their index, which is two thirds of the work.
        """
        in_batch = [self.dataset.pk, batch.first_id, batch.pk]
        with connection.cursor() as cursor:
            cursor.execute(_swap_sql(with_keys=with_keys), [self.revision, *in_batch, *in_batch])
        self.undo_steps.append(["swap", batch.pk, with_keys])

    def count(self, gained: Iterable[int] = (), lost: Iterable[int] = ()) -> None:
        """Keep the labels' sample counts. Each is the samples' label ids, or a count for each label id."""
        net = Counter(gained)
        net.subtract(lost)
        changes = {label_id: change for label_id, change in net.items() if change}
        ids_by_change = defaultdict(list)
        for label_id, change in changes.items():
            ids_by_change[change].append(label_id)
        for change, ids in ids_by_change.items():
            Label.objects.filter(pk__in=ids).update(
                sample_count=F("sample_count") + change, revision=self.revision
            )
        self.dataset.sample_count += sum(changes.values())
        self.undo_steps.append(["count", list(changes.items())])

    def check_size(self, *, same_features: bool = False) -> None:
        """With `same_features` as the schema has, they need not be counted again."""
        settings.LIMITS.check_dataset(
            samples=self.dataset.sample_count,
            features=len(self.schema.features) if same_features else self.dataset.features.count(),
            columns=self.schema.layout.width if same_features else self.dataset.count_columns(),
            labels=fetch_rows(_USED_LABELS, [self.dataset.pk])[0][0],
        )

    def note_extra_columns(self, names: Iterable[str]) -> None:
        if names := list(names):
            columns = list(dict.fromkeys([*self.dataset.extra_columns, *names]))
            settings.LIMITS.check_extra_columns(len(columns))
            self.set(self.dataset, extra_columns=columns)

    def kept_batch(self, *, first_id: int, size: int) -> Batch:
        """A hidden batch for the samples that undoing this edit will need."""
        self.kept_samples += size
        return self.dataset.batches.create(state=Batch.State.KEPT, kept_for=self.kept_for, first_id=first_id)


def next_sample_id() -> int:
    """No sample stored from now on has a lower id."""
    return (Sample.every.aggregate(last=Max("pk"))["last"] or 0) + 1


@contextmanager
def locked(dataset: Dataset) -> Iterator[Dataset]:
    """A transaction holding the dataset's row, read afresh, so that its writers take turns."""
    with transaction.atomic():
        if not (found := _dataset(dataset.pk, lock=True)):
            raise no_such_dataset()
        yield found[0]


@contextmanager
def editing(*, user: Actor, dataset: Dataset, role: Role = Role.EDITOR) -> Iterator[Edit]:
    """All or nothing. Afterwards `dataset` shows the new revision."""
    with locked(dataset) as fresh:
        require_role(user, fresh, role)
        edit = Edit(fresh)
        yield edit
        if edit.summary:
            _record(edit, user)
    for field in Dataset._meta.concrete_fields:
        if field.attname in vars(fresh):
            setattr(dataset, field.attname, getattr(fresh, field.attname))


def sample_bytes(dataset: Dataset, count: int) -> int:
    """Roughly what so many samples take in the database."""
    return count and count * (8 * dataset.count_columns() + 64)


def release(dataset: Dataset, changes: QuerySet[Change], state: Change.State) -> None:
    """Let go of what was kept for undoing or redoing these changes."""
    kept = dataset.batches.filter(state=Batch.State.KEPT, kept_for__in=changes.values("revision"))
    kept.update(state=Batch.State.DISCARDED)
    if changes.update(state=state, undo_steps=[], undo_bytes=0):
        Dataset.every.filter(pk=dataset.pk).update(needs_erasing=True)


def forget_redo(dataset: Dataset) -> None:
    if (undone := dataset.changes.filter(REDOABLE)).exists():
        release(dataset, undone, Change.State.UNDONE)


def k_for_size(samples: int) -> int:
    """The largest odd number up to the square root of the size, and no more than the usual default."""
    return min(max(isqrt(samples) - 1, 0) // 2 * 2 + 1, Settings().k)


def _fit_k(edit: Edit) -> None:
    dataset = edit.dataset
    if dataset.k_follows_size and edit.set(dataset, k=k_for_size(dataset.sample_count)):
        edit.summary += f"; set k to {dataset.k} to suit {counted(dataset.sample_count, 'sample')}"


def _forget_quality(dataset: Dataset) -> None:
    """What was found for one kind of label means nothing for the other."""
    dataset.jobs.filter(kind__in=["tune", "evaluate"], state__in=Job.OPEN).update(state=Job.State.CANCELLED)
    for findings in (Tuning, Evaluation, Doubt):
        findings.objects.filter(dataset=dataset).delete()
    dataset.evaluation_stamp = ""
    dataset.save(update_fields=["evaluation_stamp"])


def _check_metric(dataset: Dataset) -> None:
    """Here, so that it holds whichever of the metric, a feature and a weight came last."""
    others = list(dataset.features.exclude(kind="numeric"))
    if others:
        layout = Layout([feature.new_kind() for feature in others])
        check_metric(dataset.metric, layout.types, layout.weights([feature.weight for feature in others]))


def _record(edit: Edit, user: Actor) -> None:
    dataset = edit.dataset
    if edit.state != Change.State.PASSED_OVER:
        if dataset.metric == "cosine":
            _check_metric(dataset)
        forget_redo(dataset)
        _fit_k(edit)
    if dataset.label_kind != edit.former_label_kind:
        _forget_quality(dataset)
    dataset.revision, dataset.stamp = edit.revision, new_stamp()
    dataset.save(update_fields=["revision", "stamp", "categories_stamp", "sample_count"])
    undo_steps = edit.undo_steps if edit.state == Change.State.UNDOABLE else []
    Change.objects.create(
        dataset=dataset,
        revision=dataset.revision,
        stamp=dataset.stamp,
        user_id=user.pk,
        user_name=getattr(user, "username", ""),
        summary=edit.summary,
        state=edit.state,
        touched=None if edit.touched is None else sorted(edit.touched),
        undo_steps=undo_steps,
        undo_bytes=len(orjson.dumps(undo_steps)) + sample_bytes(dataset, edit.kept_samples),
    )
