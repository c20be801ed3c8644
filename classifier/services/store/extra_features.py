"""Making a feature of a stored extra column. Importing this loads pyarrow."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import orjson
import pyarrow as pa
from django.conf import settings
from msgspec import convert, to_builtins
from msgspec.structs import replace

from classifier.errors import BadInput
from classifier.kinds import KINDS
from classifier.kinds.base import Cells
from classifier.kinds.letter_case import case_matters
from classifier.kinds.names import Names
from classifier.knn.definitions import FeatureDefinition
from classifier.models import Dataset, Feature
from classifier.models.quality import SplitChoice
from classifier.related_columns import EXTRA, FEATURE
from classifier.services.store.browsing import sample_titles, stream_samples
from classifier.services.store.changes import Edit
from classifier.services.store.conversions import Conversion
from classifier.services.store.features import checked_options, match_features, reserve_features
from classifier.services.store.packing import pack, unpack, with_texts
from classifier.services.store.samples import extra_json
from classifier.services.store.schema import Schema
from classifier.services.store.versions import Version
from classifier.services.store.vocabulary import store_categories
from classifier.tables.cells.markers import BLANK_MARKERS
from classifier.tables.cells.numbers import read_numbers
from classifier.tables.options import ColumnRole
from classifier.tables.profile import Profile, RememberedColumn
from classifier.values import counted, fold, quote

_NAMED_WHEN_REFUSING = 5


class _Read(NamedTuple):
    """`sign` is the unit that numbers were written in."""

    cells: Cells
    options: dict[str, Any]
    sign: str = ""


@dataclass
class _Column:
    """An extra column on its way to being the feature at `place` among the wanted ones."""

    name: str
    place: int
    texts: list[str] = field(default_factory=list)
    cells: Cells = field(init=False)
    sign: str = ""


class ExtrasToFeatures(Conversion):
    """Adds all the new ones among the `wanted` features, so that they keep their order.

    `reserve` changes the list `wanted` to name them by their ids, as it may any stored feature.
    """

    def __init__(self, schema: Schema, wanted: Sequence[FeatureDefinition]):
        self.wanted = list(wanted)
        pairs = match_features(schema.features, wanted)
        self._new = [place for place, (_, stored) in enumerate(pairs) if stored is None]
        self._columns, names = [], list(schema.dataset.extra_columns)
        for place, want in enumerate(wanted):
            if want.from_extra is not None:
                if (at := Names(names).place(want.from_extra)) is None:
                    message = f"This dataset has no extra column {quote(want.from_extra)}."
                    raise BadInput(message, field="features")
                self._columns.append(_Column(names.pop(at), place))
        ids = self._read_texts(schema)
        profile = schema.read_profile()
        blanks = {marker.lower() for marker in profile.blanks}
        for column in self._columns:
            column.texts = ["" if text.lower() in blanks else text for text in column.texts]
            column.cells, options, column.sign = _read(wanted[column.place], column.texts, profile)
            if column.cells.problems:
                raise _refusal(column.name, column.cells.problems, ids)
            self.wanted[column.place] = replace(wanted[column.place], options=options)

    def _read_texts(self, schema: Schema) -> list[int]:
        """Returns the samples' ids."""
        ids = []
        for rows in stream_samples(schema, "extra_json"):
            ids += [sample_id for sample_id, _ in rows]
            extras = [orjson.loads(stored or "{}") for _, stored in rows]
            for column in self._columns:
                column.texts += [extra.get(column.name, "") for extra in extras]
        return ids

    def reserve(self, dataset: Dataset) -> None:
        reserved = reserve_features(dataset, [self.wanted[place] for place in self._new])
        self._features = dict(zip(self._new, reserved, strict=True))
        for place, feature in self._features.items():
            self.wanted[place] = FeatureDefinition(self.wanted[place].name, id=feature.pk)
        for column in self._columns:
            if (feature := self._features[column.place]).coded:
                values = list(map(feature.new_kind().parse, column.texts))
                stored = store_categories(dataset, {feature: [str(each) for each in values if each]})
                codes = KINDS[feature.kind](feature.options, stored[feature.pk]).encode(values)
                column.cells = Cells(np.array(codes)[:, None], {})

    def convert(self, versions: list[Version], rows: slice) -> list[Version]:
        for column in self._columns:
            versions = _filled(versions, self._features[column.place], column.cells, rows)
        moved = {column.name: "" for column in self._columns}
        return [
            each._replace(extra_json=extra_json(orjson.loads(each.extra_json or "{}") | moved))
            for each in versions
        ]

    def finish(self, edit: Edit) -> list[str]:
        phrases, columns = [], {column.place: column for column in self._columns}
        for place, feature in self._features.items():
            edit.set(feature, name=self.wanted[place].name, removed=False)
            if column := columns.get(place):
                _follow(edit, column.name, feature, column.sign)
                phrases.append(
                    f"made the extra column {quote(column.name)} the {feature.kind} feature {quote(feature)}"
                )
            else:
                phrases.append(f"added feature {quote(feature)}")
        return phrases


def _read(want: FeatureDefinition, texts: list[str], profile: Profile) -> _Read:
    """As an import would read them."""
    kind = KINDS[want.kind or "numeric"]
    options = checked_options(want)
    if not (kind.textual or kind.coded):
        texts = ["" if text.lower() in BLANK_MARKERS else text for text in texts]
    column = pa.chunked_array([texts], pa.string())
    if want.kind in (None, "numeric") and texts:
        numbers = read_numbers(column, mark=profile.decimal)
        problems = {
            row: f"{quote(texts[row])} is not a number like the others" for row in numbers.bad.tolist()
        }
        return _Read(Cells(numbers.values[:, None], problems), options, numbers.unit)
    if kind.coded and "keep_case" not in (want.options or {}):
        counts = Counter(texts)
        options["keep_case"] = case_matters(list(counts), list(counts.values()))
    options |= kind(options).options_for(column)
    settings.LIMITS.check_dataset(samples=len(texts), columns=kind(options).width)
    return _Read(kind(options).read(column), options)


def _refusal(column: str, problems: dict[int, str], ids: list[int]) -> BadInput:
    shown = {ids[row]: problems[row] for row in sorted(problems)[:_NAMED_WHEN_REFUSING]}
    titles = sorted(sample_titles(list(shown)).items())
    named = [f"In {quote(title)}, {shown[sample_id]}." for sample_id, title in titles]
    message = f"{quote(column)} has {counted(len(problems), 'bad cell')}, so nothing was changed."
    return BadInput(" ".join([message, *named]), field="features")


def _filled(versions: list[Version], feature: Feature, cells: Cells, rows: slice) -> list[Version]:
    if cells.texts is not None:
        pairs = zip(versions, cells.texts[rows], strict=True)
        return [
            each._replace(texts_json=with_texts(each.texts_json, {feature.slot: text}))
            for each, text in pairs
        ]
    slots = np.arange(feature.slots.stop)
    values = unpack([each.packed for each in versions], slots)
    values[:, feature.slots.start :] = cells.stored[rows]
    return [each._replace(packed=packed) for each, packed in zip(versions, pack(values, slots), strict=True)]


def _follow(edit: Edit, column: str, feature: Feature, sign: str) -> None:
    """Later files, and a split by this column, now mean the feature."""
    profile = convert(edit.dataset.import_profile, Profile)
    remembered = [
        each for each in profile.columns if each.role == ColumnRole.EXTRA and fold(each.name) == fold(column)
    ]
    exact = [each for each in remembered if each.name == column]
    if not (found := exact or remembered):
        profile.columns.append(RememberedColumn(column, "", None, "", None, absent=True))
        found = profile.columns[-1:]
    found[0].role, found[0].slot, found[0].sign = feature.kind, feature.slot, sign
    others = [name for name in edit.dataset.extra_columns if name != column]
    edit.set(edit.dataset, extra_columns=others, import_profile=to_builtins(profile))
    for choice in SplitChoice.objects.filter(dataset=edit.dataset):
        parts = [part for part in ("group", "time") if getattr(choice, part) == f"{EXTRA}{column}"]
        edit.set(choice, **dict.fromkeys(parts, f"{FEATURE}{feature.pk}"))
