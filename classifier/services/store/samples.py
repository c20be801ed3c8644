"""Adding and editing samples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import orjson
from django.conf import settings
from msgspec import UNSET, Struct, UnsetType

from classifier.errors import BadInput, Conflict
from classifier.kinds.base import Value
from classifier.kinds.category import CategoryLabels
from classifier.models import Batch, Dataset, Sample
from classifier.services.access import Actor
from classifier.services.inputs import Text, about, object_with, text_field
from classifier.services.store.browsing import StoredSample, describe_samples, get_sample, samples_by_key
from classifier.services.store.cells import GivenValues, parse_values
from classifier.services.store.changes import Edit, editing, next_sample_id
from classifier.services.store.packing import pack, unpack
from classifier.services.store.schema import Schema, schema_of
from classifier.services.store.spellings import correct_spellings, encode_rows
from classifier.services.store.vocabulary import store_labels
from classifier.values import MAX_EXTRA_TEXT, counted, listed, quote

_LABEL = "the label"


class SampleInput(Struct):
    """A new sample needs `label` and `values`. `id` is passed over, so a reply can be sent back."""

    label: Text | UnsetType = UNSET
    values: GivenValues | UnsetType = UNSET
    name: Text | UnsetType = UNSET
    key: Text | UnsetType | None = UNSET
    extra: dict[str, str] | UnsetType = UNSET
    id: int | UnsetType = UNSET


@dataclass
class CheckedSample:
    """A checked sample. A `name` or `extra` of None leaves that of the sample it updates."""

    label: str
    values: list[Value]
    key: str
    name: str | None
    extra: dict[str, str] | None
    updates: Sample | None = None


def parse_label(value: object) -> str:
    with about("label"):
        return CategoryLabels.parse(value)


def extra_json(extra: Mapping[str, str]) -> str:
    filled = {column: text for column, text in extra.items() if text}
    return orjson.dumps(filled).decode() if filled else ""


def _parse_extra(given: object) -> dict[str, str]:
    if not isinstance(given, Mapping):
        raise BadInput("extra must be an object of column names and texts.", field="extra")
    settings.LIMITS.check_extra_columns(len(given))
    return {
        text_field(column, "extra", required=True): text_field(text, "extra", limit=MAX_EXTRA_TEXT)
        for column, text in given.items()
    }


def _parse_sample(schema: Schema, given: object, stored: StoredSample | None = None) -> CheckedSample:
    data = object_with(given, SampleInput, what="A sample")
    base = list(stored.values.values()) if stored else None
    return CheckedSample(
        values=parse_values(schema, data.get("values", {} if stored else None), base=base),
        label=parse_label(data.get("label", stored and stored.label)),
        key=text_field(data.get("key", stored and stored.key), "key"),
        name=text_field(data["name"], "name") if "name" in data else None,
        extra=_parse_extra(data["extra"] or {}) if "extra" in data else None,
    )


def add_samples(
    *, user: Actor, dataset: Dataset, samples: Sequence[object], may_update: bool = True
) -> list[StoredSample]:
    """Store all or none, and describe them. One whose key exists updates that sample, if it may."""
    with editing(user=user, dataset=dataset) as edit:
        checked = _parse_samples(edit.schema, samples)
        stored = samples_by_key(edit.dataset, [each.key for each in checked if each.key])
        if stored and not may_update:
            raise Conflict(f"Another sample has the key {quote(next(iter(stored)))}.", field="key")
        for each in checked:
            each.updates = stored.get(each.key)
        rows = _write(edit, checked)
    return describe_samples(schema_of(dataset), rows)


def _parse_samples(schema: Schema, samples: Sequence[object]) -> list[CheckedSample]:
    checked, numbers = [], dict[str, int]()
    for number, given in enumerate(samples, 1):
        try:
            checked.append(each := _parse_sample(schema, given))
            if each.key and numbers.setdefault(each.key, number) != number:
                raise BadInput(
                    f"its key {quote(each.key)} is also sample {numbers[each.key]}'s.", field="key"
                )
        except BadInput as error:
            if len(samples) == 1:
                raise
            raise BadInput(f"Sample {number}: {error.message}", fields=error.fields) from None
    return checked


def update_sample(
    *, user: Actor, dataset: Dataset, sample_id: int, data: object, seen_revision: int | None = None
) -> StoredSample:
    """Change the keys given. `seen_revision` is the sample's `revision` when the user began editing."""
    with editing(user=user, dataset=dataset) as edit:
        sample = get_sample(edit.dataset, sample_id)
        if seen_revision not in (None, sample.revision):
            raise Conflict("Someone changed this sample since you opened it. Reload it and try again.")
        (before,) = describe_samples(edit.schema, [sample])
        wanted = _parse_sample(edit.schema, data, before)
        if wanted.key and wanted.key != sample.key and samples_by_key(edit.dataset, [wanted.key]):
            raise Conflict(f"Another sample has the key {quote(wanted.key)}.", field="key")
        wanted.updates = sample
        rows = _write(edit, [wanted])
        correct_spellings(edit, before, wanted.label, wanted.values)
    return describe_samples(schema_of(dataset), rows)[0]


def _write(edit: Edit, checked: Sequence[CheckedSample]) -> list[Sample]:
    """Each sample as it is now stored."""
    rows = _as_rows(edit, checked)
    pairs = list(zip(rows, (each.updates for each in checked), strict=True))
    added = [row for row, stored in pairs if stored is None]
    differences = [_differences(edit.schema, row, stored) if stored else [] for row, stored in pairs]
    changed = [
        (row, stored) for (row, stored), found in zip(pairs, differences, strict=True) if stored and found
    ]
    if added:
        _insert(edit, added)
    if changed:
        replace_samples(edit, [row for row, _ in changed])
    for row, stored in pairs:
        row.pk = stored.pk if stored else row.pk
    if added or changed:
        gained = [row.label_id for row in added] + [row.label_id for row, _ in changed]
        edit.count(gained, lost=[stored.label_id for _, stored in changed])
        edit.check_size()
        edit.note_extra_columns(column for each in checked for column in each.extra or ())
        edit.summary = _summary(added, changed, list(dict.fromkeys(chain.from_iterable(differences))))
    return rows


def content(sample: Sample) -> tuple[object, ...]:
    return sample.label_id, sample.name, sample.key, bytes(sample.packed), sample.extra_json


def _as_rows(edit: Edit, checked: Sequence[CheckedSample]) -> list[Sample]:
    labels = store_labels(edit.dataset, [each.label for each in checked])
    packed = pack(encode_rows(edit, [each.values for each in checked]), edit.schema.stored_slots)
    rows = []
    for each, label, values in zip(checked, labels, packed, strict=True):
        former = each.updates or Sample()
        rows.append(
            Sample(
                dataset=edit.dataset,
                label=label,
                key=each.key,
                name=former.name if each.name is None else each.name,
                # Slots of removed features are not carried over: undoing the removal undoes this edit first.
                packed=values,
                extra_json=former.extra_json if each.extra is None else extra_json(each.extra),
                revision=edit.revision,
                version_of=former.pk,
            )
        )
    return rows


def _insert(edit: Edit, rows: list[Sample]) -> None:
    batch = edit.dataset.batches.filter(state=Batch.State.VISIBLE, typed=True).last()
    batch = batch or edit.dataset.batches.create(
        state=Batch.State.VISIBLE, typed=True, first_id=next_sample_id()
    )
    for row in rows:
        row.batch = batch
    ids = [row.pk for row in Sample.every.bulk_create(rows)]
    edit.undo_steps.append(["added", ids])
    edit.touch(ids)


def replace_samples(edit: Edit, rows: list[Sample]) -> None:
    batch = edit.kept_batch(first_id=next_sample_id(), size=len(rows))
    for row in rows:
        row.batch = batch
    Sample.every.bulk_create(rows)
    edit.swap_versions(batch, with_keys=True)
    edit.touch(row.version_of for row in rows if row.version_of)


def _differences(schema: Schema, row: Sample, stored: Sample) -> list[str]:
    """The fields that differ, as history names them. It keeps no values, which must be erasable."""
    if content(row) == content(stored):
        return []
    own = {_LABEL: "label_id", "the name": "name", "the key": "key"}
    names = [name for name, column in own.items() if getattr(row, column) != getattr(stored, column)]
    new, old = unpack([row.packed, stored.packed], schema.stored_slots)
    columns = np.flatnonzero((new != old) & ~(np.isnan(new) & np.isnan(old)))
    features = dict.fromkeys(schema.names[place] for place in schema.layout.stored.places[columns].tolist())
    now, before = row.extra, stored.extra
    extras = [column for column in before | now if now.get(column) != before.get(column)]
    return [*names, *map(quote, [*features, *extras])]


def _summary(added: list[Sample], changed: list[tuple[Sample, Sample]], fields: list[str]) -> str:
    if len(added) + len(changed) > 1:
        phrases = [f"added {counted(len(added), 'sample')}"] if added else []
        phrases += [f"changed {listed(fields)} of {counted(len(changed), 'sample')}"] if changed else []
        text = " and ".join(phrases)
        return text[0].upper() + text[1:]
    if added:
        return f"Added {quote(added[0])} as {quote(added[0].label)}"
    row, stored = changed[0]
    if _LABEL not in fields:
        return f"Changed {listed(fields)} of {quote(row)}"
    others = f", and also {listed(fields[1:])}" if fields[1:] else ""
    return f"Changed {quote(row)} from {quote(stored.label)} to {quote(row.label)}{others}"
