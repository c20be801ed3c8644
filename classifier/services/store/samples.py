"""Adding and editing samples."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import chain

import numpy as np
import orjson
from django.conf import settings
from django.db import transaction
from msgspec import UNSET, Struct, UnsetType

from classifier.errors import BadInput, Conflict, TooLarge
from classifier.kinds.base import Value
from classifier.kinds.category import CategoryLabels
from classifier.models import Batch, Dataset, Sample
from classifier.services.access import Actor
from classifier.services.database import Select
from classifier.services.inputs import Text, about, object_with, text_field
from classifier.services.store.browsing import StoredSample, describe_samples, get_sample, samples_by_key
from classifier.services.store.cells import GivenValues, parse_values
from classifier.services.store.changes import Edit, editing, next_sample_id
from classifier.services.store.open_options import settle_options
from classifier.services.store.packing import pack, unpack
from classifier.services.store.schema import Schema, schema_of
from classifier.services.store.spellings import correct_spellings, encode_rows
from classifier.services.store.versions import Version, replace_samples
from classifier.services.store.vocabulary import store_labels
from classifier.values import MAX_EXTRA_TEXT, counted, listed, number_text, quote

_LABEL = "the label"
_typed_batch = Select(Batch, "dataset_id = %s AND state = 'visible' AND typed ORDER BY id DESC LIMIT 1")


class SampleInput(Struct):
    """A new sample needs `label` and `values`. `id` is passed over, so a reply can be sent back."""

    label: Text | float | UnsetType = UNSET
    values: GivenValues | UnsetType = UNSET
    name: Text | UnsetType = UNSET
    key: Text | UnsetType | None = UNSET
    extra: dict[str, str] | UnsetType = UNSET
    id: int | UnsetType = UNSET


@dataclass
class CheckedSample:
    """A checked sample. A `name` or `extra` of None leaves that of the sample it updates."""

    label: str | float
    values: list[Value]
    key: str
    name: str | None
    extra: dict[str, str] | None
    updates: Sample | None = None


def parse_label(value: object) -> str:
    """One of a dataset of categories."""
    with about("label"):
        return str(CategoryLabels.parse(value))


def parse_any_label(schema: Schema, value: object) -> str | float:
    with about("label"):
        return schema.label_kind.parse(value)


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
        label=parse_any_label(schema, data.get("label", stored and stored.label)),
        key=text_field(data.get("key", stored and stored.key), "key"),
        name=text_field(data["name"], "name") if "name" in data else None,
        extra=_parse_extra(data["extra"] or {}) if "extra" in data else None,
    )


@contextmanager
def _editing_samples(user: Actor, dataset: Dataset, samples: Sequence[object]) -> Iterator[Edit]:
    """An edit, after the samples have settled the options that waited for a first value."""
    with ExitStack() as stack:
        if (schema := schema_of(dataset)).layout.unsettled:
            stack.enter_context(transaction.atomic())
            settle_options(user=user, dataset=dataset, values=_first_values(schema, samples))
        yield stack.enter_context(editing(user=user, dataset=dataset))


def _first_values(schema: Schema, samples: Sequence[object]) -> dict[int, list[Value]]:
    """By feature id, for the unsettled features. A bad sample is refused later, with its number."""
    firsts: dict[int, list[Value]] = {}
    for sample in samples:
        with suppress(BadInput):
            row = parse_values(schema, sample.get("values") if isinstance(sample, Mapping) else None)
            firsts = {schema.features[at].pk: [row[at]] for at in schema.layout.unsettled if row[at]} | firsts
    return firsts


def add_samples(
    *, user: Actor, dataset: Dataset, samples: Sequence[object], may_update: bool = True
) -> list[StoredSample]:
    """Store all or none, and describe them. One whose key exists updates that sample, if it may."""
    with _editing_samples(user, dataset, samples) as edit:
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
    # Blanks take no room in a request, but do once they are stored.
    if len(samples) > (most := max(1, settings.LIMITS.json_bytes // schema.layout.width)):
        raise TooLarge(f"A dataset this wide takes at most {most:,} samples at a time.")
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
    with _editing_samples(user, dataset, [data]) as edit:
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
    replace_samples(edit, [Version.of(row) for row, _ in changed], with_keys=True)
    if added or changed:
        gained = [row.label_id for row in added] + [row.label_id for row, _ in changed]
        edit.count(gained, lost=[stored.label_id for _, stored in changed])
        edit.check_size(same_features=True)
        edit.note_extra_columns(column for each in checked for column in each.extra or ())
        edit.summary = _summary(added, changed, list(dict.fromkeys(chain.from_iterable(differences))))
    return rows


def _as_rows(edit: Edit, checked: Sequence[CheckedSample]) -> list[Sample]:
    schema, parsed = edit.schema, [each.values for each in checked]
    if any(row[place] for place in schema.layout.unsettled for row in parsed):
        raise Conflict("Someone changed the features just now. Nothing was stored; try again.")
    labels = store_labels(edit.dataset, [str(each.label) for each in checked])
    packed = pack(encode_rows(edit, parsed), schema.stored_slots)
    rows = []
    for each, label, values, texts in zip(checked, labels, packed, schema.texts_json(parsed), strict=True):
        former = each.updates or Sample()
        rows.append(
            Sample(
                pk=former.pk,
                dataset=edit.dataset,
                label=label,
                key=each.key,
                name=former.name if each.name is None else each.name,
                # Slots of removed features are not carried over: undoing the removal undoes this edit first.
                packed=values,
                texts_json=texts,
                number=None if isinstance(each.label, str) else each.label,
                extra_json=former.extra_json if each.extra is None else extra_json(each.extra),
                revision=edit.revision,
            )
        )
    return rows


def _insert(edit: Edit, rows: list[Sample]) -> None:
    batch = next(iter(_typed_batch(edit.dataset.pk)), None)
    batch = batch or edit.dataset.batches.create(
        state=Batch.State.VISIBLE, typed=True, first_id=next_sample_id()
    )
    for row in rows:
        row.batch = batch
    ids = [row.pk for row in Sample.every.bulk_create(rows)]
    edit.undo_steps.append(["added", ids])
    edit.touch(ids)


def _differences(schema: Schema, row: Sample, stored: Sample) -> list[str]:
    """The fields that differ, as history names them. It keeps no values, which must be erasable."""
    if Version.of(row) == Version.of(stored):
        return []
    own = {_LABEL: "label_id" if row.number is None else "number", "the name": "name", "the key": "key"}
    names = [name for name, column in own.items() if getattr(row, column) != getattr(stored, column)]
    new, old = unpack([row.packed, stored.packed], schema.stored_slots)
    columns = np.flatnonzero((new != old) & ~(np.isnan(new) & np.isnan(old)))
    texts = schema.texts([row.texts_json, stored.texts_json])
    retyped = [schema.layout.places[column] for column, (one, other) in texts.items() if one != other]
    features = [schema.names[place] for place in sorted({*schema.layout.stored.places[columns], *retyped})]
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
        return f"Added {quote(added[0])} as {_label(added[0])}"
    row, stored = changed[0]
    if _LABEL not in fields:
        return f"Changed {listed(fields)} of {quote(row)}"
    others = f", and also {listed(fields[1:])}" if fields[1:] else ""
    return f"Changed {quote(row)} from {_label(stored)} to {_label(row)}{others}"


def _label(sample: Sample) -> str:
    """Quoted, so that it is erased from the history along with the sample."""
    return quote(sample.label if sample.number is None else number_text(sample.number))
