"""What a table's rows would change in the samples that have their keys."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from classifier.models import Dataset, Sample
from classifier.services.store.packing import pack, unpack, with_texts
from classifier.services.store.sample_table import NewKeys, SampleTable
from classifier.services.store.samples import extra_json
from classifier.services.store.schema import Schema
from classifier.services.store.versions import Version

# In place of a label's id.
KEEP_LABEL, UNSTORED_LABEL = 0, -1


class Update(NamedTuple):
    """`changes` is false if the row says nothing new, though the sample may still get its key."""

    row: int  # within the part
    sample: Sample
    version: Version
    changes: bool


def rekeyed(sample: Sample, key: str, new_keys: NewKeys) -> Version:
    extra = sample.extra_json
    if new_keys.former_column and sample.key not in ("", key):
        extra = extra_json(sample.extra | {new_keys.former_column: sample.key})
    return Version.of(sample)._replace(key=key, extra_json=extra)


def find_updates(
    dataset: Dataset, table: SampleTable, part: slice, label_ids: Sequence[int], values: NDArray[np.float64]
) -> Iterator[Update]:
    """`label_ids` and `values` are those of the table's `part`, in the dataset's own codes."""
    keys, names = (each[part] if each else [] for each in (table.keys, table.names))
    extras = table.extras[part] if table.extras else []
    texts, numbers = table.texts_by_slot(part), [] if table.numbers is None else table.numbers[part].tolist()
    stored = table.new_keys.find(dataset, keys)
    rows = [row for row, key in enumerate(keys) if key in stored]
    samples = [stored[keys[row]] for row in rows]
    every_slot = np.arange(
        max([table.slots.max(initial=0) + 1, *(len(each.packed) // 8 for each in samples)])
    )
    before = unpack([sample.packed for sample in samples], every_slot)
    after = before.copy()
    after[:, table.slots] = values[rows]
    alike = ((after == before) | (np.isnan(after) & np.isnan(before))).all(axis=1).tolist()
    for row, sample, packed, same in zip(rows, samples, pack(after, every_slot), alike, strict=True):
        old = rekeyed(sample, keys[row], table.new_keys)
        new = old._replace(
            label_id=old.label_id if label_ids[row] == KEEP_LABEL else label_ids[row],
            name=names[row] if names else old.name,
            packed=old.packed if same else packed,
            extra_json=_with_extras(old.extra_json, extras[row]) if extras else old.extra_json,
            number=numbers[row] if numbers and label_ids[row] != KEEP_LABEL else old.number,
            texts_json=with_texts(old.texts_json, {slot: each[row] for slot, each in texts.items()}),
        )
        yield Update(row, sample, new, new != old)


def _with_extras(stored: str, given: Mapping[str, str]) -> str:
    return extra_json({**orjson.loads(stored or "{}"), **given})


def count_updates(schema: Schema, table: SampleTable) -> tuple[int, int]:
    """How many samples the table would change, and how many it would leave as they are. Stores nothing."""
    labels = [label.pk if (label := schema.label(text)) else UNSTORED_LABEL for text in table.label_texts]
    if schema.dataset.predicts_number:
        labels = [label.pk for label in schema.labels if label.sample_count] or labels
    label_ids = np.array([*labels, KEEP_LABEL])
    kinds = dict(zip(schema.features, schema.kinds, strict=True))
    codes = {
        column: np.array([kinds[table.owners[column]].vocabulary.code(text) for text in texts])
        for column, texts in table.categories.items()
    }
    changes: list[bool] = []
    for part in table.parts():
        ids, values = label_ids[table.labels[part]].tolist(), table.recoded(part, codes)
        changes += [update.changes for update in find_updates(schema.dataset, table, part, ids, values)]
    return changes.count(True), changes.count(False)
