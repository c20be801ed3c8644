"""Finding the stored samples that a file's rows are about. Importing this loads pyarrow."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from django.db.models import QuerySet

from classifier.errors import BadInput
from classifier.models import Sample
from classifier.services.database import chunks
from classifier.services.files.results import RepeatedIds
from classifier.services.files.sample_columns import SampleColumns, stream_columns
from classifier.services.store.browsing import samples_by_key, samples_of
from classifier.services.store.sample_table import NewKeys
from classifier.services.store.schema import Schema
from classifier.tables.cells.arrow import empty_as_null, flags
from classifier.tables.headings import Hint
from classifier.tables.options import ColumnRole
from classifier.tables.parsing.samples import joined_key
from classifier.tables.profile import Profile
from classifier.tables.roles.plan import ColumnPlan
from classifier.tables.table import Column
from classifier.tables.wording import quoted
from classifier.values import MAX_TEXT, counted, quote


class _Source(NamedTuple):
    """Where the samples keep what one column of a file holds."""

    feature: int | None
    extra: str
    name: bool
    key: bool

    @classmethod
    def of(cls, column: Column, plan: ColumnPlan, profile: Profile) -> "_Source":
        choice = plan.choices[column]
        roles = {choice.role, *(each.role for each in profile.columns if each.name == column.name)}
        was_key = [each.name for each in profile.key_columns] == [column.name]
        return cls(choice.feature, choice.stored_as, ColumnRole.NAME in roles, was_key)

    @property
    def is_beside_key(self) -> bool:
        return self.feature is not None or bool(self.extra) or self.name

    @property
    def fields(self) -> list[str]:
        """Those of a sample that `texts` reads."""
        used = {"key": self.key, "name": self.name, "extra_json": self.extra}
        return [*filter(used.get, used), *["packed", "texts_json"] * (self.feature is not None)]

    def texts(self, samples: SampleColumns) -> pa.Array:
        found = [samples.feature(self.feature).cast(pa.string())] if self.feature is not None else []
        found += [samples.own("key")] if self.key else []
        found += [samples.extra(self.extra)] if self.extra else []
        found += [samples.own("name")] if self.name else []
        return pc.coalesce(*map(empty_as_null, found), "")


class StoredKeys:
    """A `KeyLookup`. Once it has resolved a file's keys, `new_keys` and `messages` say what it found."""

    def __init__(self, schema: Schema, profile: Profile, plan: ColumnPlan):
        self._schema, self._profile, self._plan = schema, profile, plan
        self._names = quoted([column.name for column in plan.keys])
        self.new_keys = NewKeys()
        self.messages: list[str] = []

    def resolve(self, keys: pa.ChunkedArray) -> pa.ChunkedArray:
        self._find_new_keys(keys)
        return self._with_stored_zeros(keys)

    def has(self, keys: pa.ChunkedArray) -> np.ndarray:
        return flags(pc.is_in(keys, pa.array(self._stored(keys.to_pylist()), pa.string())))

    def _stored(self, keys: Sequence[str]) -> list[str]:
        return [key for part in chunks(keys) for key in self.new_keys.find(self._schema.dataset, part)]

    def _find_new_keys(self, file_keys: pa.ChunkedArray) -> None:
        """Samples stored before these columns were the key get it from what they hold of them."""
        sources = [_Source.of(column, self._plan, self._profile) for column in self._plan.keys]
        if not (
            any(each.is_beside_key for each in sources) and all(e.is_beside_key or e.key for e in sources)
        ):
            return
        dataset, former = self._schema.dataset, self._profile.key_columns
        replaces = bool(former) and [each.name for each in former] != [each.name for each in self._plan.keys]
        found = list(self._keys_of(samples_of(dataset).filter(**{} if replaces else {"key": ""}), sources))
        counts = Counter(key for key, _, _ in found)
        for part in () if replaces else chunks(list(counts)):
            for taken in samples_by_key(dataset, part):
                del counts[taken]
        self._refuse_shared(counts, None if replaces else file_keys)
        ids = {key: sample_id for key, sample_id, old in found if counts[key] == 1 and key != old}
        is_lost = replaces and len(former) == 1 and former[0].role == ColumnRole.KEY
        self.new_keys = NewKeys(ids, self._schema.revision, former[0].name if is_lost and ids else "")
        if ids:
            self.messages.append(f"{self._names} becomes the key of {counted(len(ids), 'stored sample')}.")

    def _refuse_shared(self, counts: Counter[str], among: pa.ChunkedArray | None) -> None:
        shared = pa.array([key for key, count in counts.items() if count > 1], pa.string())
        if len(shared := shared if among is None else shared.filter(pc.is_in(shared, among))):
            key = shared[0].as_py()
            raise BadInput(
                f"{self._names} cannot be the key: {counts[key]:,} stored samples share {quote(key)}. Add a "
                "column to the key, delete the repeated samples, or replace them all (option: mode).",
                field="key",
            )

    def _keys_of(self, among: QuerySet[Sample], sources: list[_Source]) -> Iterator[tuple[str, int, str]]:
        """The key that each sample would have, its id, and its present key."""
        fields = {"key", *(field for source in sources for field in source.fields)}
        for samples in stream_columns(self._schema, among, sorted(fields)):
            keys = joined_key([source.texts(samples) for source in sources]).to_pylist()
            for new, sample_id, old in zip(keys, samples.ids, samples.own("key").to_pylist(), strict=True):
                if key := new if 0 < len(new) <= MAX_TEXT else old:
                    yield key, sample_id, old

    def _with_stored_zeros(self, keys: pa.ChunkedArray) -> pa.ChunkedArray:
        """A workbook holds the key 0001 as the number 1. Between text files, the two may be meant apart."""
        digits = keys.filter(pc.ascii_is_decimal(keys)).to_pylist()
        spellings = self._other_spellings(digits) if digits else {}
        for key in self._stored(list(spellings)):
            del spellings[key]
        stored = set(self._stored(list(spellings.values()))) - set(digits)
        spellings = {key: other for key, other in spellings.items() if other in stored}
        if not spellings:
            return keys
        key, other = next(iter(spellings.items()))
        found = (
            f"In {counted(len(spellings), 'row')}, the key differs from a stored one only by leading zeros"
        )
        found += f", as {quote(key)} does from {quote(other)}"
        if not (self._plan.table.sheet or (self._profile.columns and not self._profile.delimiter)):
            self.messages.append(f"{found}. They were kept apart.")
            return keys
        self.messages.append(f"{found}. They were taken for the same.")
        return pa.chunked_array([[spellings.get(key, key) for key in keys.to_pylist()]], pa.string())

    def _other_spellings(self, digits: list[str]) -> dict[str, str]:
        """With as many leading zeros as the stored keys have."""
        keyed = Sample.objects.filter(dataset=self._schema.dataset, key__gt="")
        examples = [
            *keyed.filter(key__range=("00", "1")).values_list("key", flat=True)[:20],
            *self.new_keys.ids,
        ]
        width = next((len(key) for key in examples if key.isdecimal() and key.startswith("0")), 1)
        return {key: other for key in digits if (other := key.lstrip("0").zfill(width)) != key}


def find_repeated_ids(schema: Schema, profile: Profile, plan: ColumnPlan) -> RepeatedIds | None:
    """The column, if any, that tells rows apart in the file and in the dataset, and has values in both."""
    sources = {
        column: _Source.of(column, plan, profile) for column in plan.having(ColumnRole.EXTRA, ColumnRole.NAME)
    }
    values = {
        column: column.trimmed.combine_chunks() for column, source in sources.items() if source.is_beside_key
    }
    # For each row of the file, how many stored samples have its value.
    matches = {column: np.zeros(len(plan.table), int) for column, texts in values.items() if _are_ids(texts)}
    # Each search hashes the file's values anew, so it waits for as many stored ones.
    for texts in _stored_texts(schema, {column: sources[column] for column in matches}, len(plan.table)):
        for column in matches:
            stored = pa.chunked_array(texts[column], pa.string())
            rows = pc.index_in(stored.filter(pc.not_equal(stored, "")), values[column]).drop_null()
            np.add.at(matches[column], rows.to_numpy(), 1)
        if not (matches := {column: counts for column, counts in matches.items() if counts.max() < 2}):
            break
    best = max(matches, key=lambda column: (matches[column].sum(), Hint.ID.fits(column.name)), default=None)
    if best is None or not matches[best].any():
        return None
    return RepeatedIds(best.name, best.position, int(matches[best].sum()))


def _stored_texts(
    schema: Schema, sources: dict[Column, _Source], rows: int
) -> Iterator[dict[Column, list[pa.Array]]]:
    """What the samples hold of each column, for at least so many at a time."""
    fields = sorted({field for source in sources.values() for field in source.fields})
    texts, count = defaultdict(list), 0
    for samples in stream_columns(schema, fields=fields) if sources else ():
        for column, source in sources.items():
            texts[column].append(source.texts(samples))
        if (count := count + len(samples.ids)) >= rows:
            yield texts
            texts, count = defaultdict(list), 0
    if count:
        yield texts


def _are_ids(texts: pa.Array) -> bool:
    filled = texts.filter(pc.not_equal(texts, ""))
    return len(filled) > 0.9 * len(texts) and len(pc.unique(filled)) == len(filled)
