"""Making a feature of a stored extra column. Importing this loads pyarrow."""

from collections import Counter
from collections.abc import Sequence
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
from classifier.models import Feature
from classifier.models.quality import SplitChoice
from classifier.related_columns import EXTRA, FEATURE
from classifier.services.store.changes import Edit
from classifier.services.store.features import add_features, checked_options
from classifier.services.store.packing import pack, unpack, with_texts
from classifier.services.store.samples import extra_json
from classifier.services.store.versions import Version, every_version, replace_samples
from classifier.services.store.vocabulary import store_categories
from classifier.tables.cells.markers import BLANK_MARKERS
from classifier.tables.cells.numbers import read_numbers
from classifier.tables.options import ColumnRole
from classifier.tables.profile import Profile, RememberedColumn
from classifier.values import counted, fold, quote, sample_title

_NAMED_WHEN_REFUSING = 5


class _Read(NamedTuple):
    """`sign` is the unit that numbers were written in."""

    cells: Cells
    options: dict[str, Any]
    sign: str = ""


def features_from_extras(edit: Edit, wanted: Sequence[FeatureDefinition]) -> list[str]:
    """Add these features in their order, moving in the cells of those with `from_extra`. Returns phrases."""
    versions = every_version(edit, "Making a feature of an extra column")
    extras = [orjson.loads(each.extra_json or "{}") for each in versions]
    phrases = []
    for want in wanted:
        if want.from_extra is None:
            phrases += [f"added feature {quote(each)}" for each in add_features(edit, [want])]
            continue
        column = _stored_name(edit, want.from_extra)
        feature, cells = _add(edit, want, column, [extra.pop(column, "") for extra in extras], versions)
        versions = _filled(versions, feature, cells)
        phrases.append(f"made the extra column {quote(column)} the {feature.kind} feature {quote(feature)}")
    pairs = zip(versions, extras, strict=True)
    replace_samples(edit, [version._replace(extra_json=extra_json(extra)) for version, extra in pairs])
    return phrases


def _stored_name(edit: Edit, name: str) -> str:
    columns = Names(edit.dataset.extra_columns)
    if (place := columns.place(name)) is None:
        raise BadInput(f"This dataset has no extra column {quote(name)}.", field="features")
    return columns[place]


def _add(
    edit: Edit, want: FeatureDefinition, column: str, texts: list[str], versions: list[Version]
) -> tuple[Feature, Cells]:
    profile = convert(edit.dataset.import_profile, Profile)
    blanks = {marker.lower() for marker in profile.blanks}
    texts = ["" if text.lower() in blanks else text for text in texts]
    cells, options, sign = _read(want, texts, profile)
    if cells.problems:
        raise _refusal(column, cells.problems, versions)
    (feature,) = add_features(edit, [replace(want, options=options)])
    if feature.coded:
        values = list(map(feature.new_kind().parse, texts))
        vocabulary = store_categories(edit.dataset, {feature: [str(each) for each in values if each]})[
            feature.pk
        ]
        cells = Cells(np.array(KINDS[feature.kind](options, vocabulary).encode(values))[:, None], {})
    _follow(edit, column, feature, profile, sign)
    return feature, cells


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


def _refusal(column: str, problems: dict[int, str], versions: list[Version]) -> BadInput:
    shown = [(versions[row], problems[row]) for row in sorted(problems)[:_NAMED_WHEN_REFUSING]]
    named = [f"In {quote(sample_title(each.version_of, each.name, each.key))}, {why}." for each, why in shown]
    message = f"{quote(column)} has {counted(len(problems), 'bad cell')}, so nothing was changed."
    return BadInput(" ".join([message, *named]), field="features")


def _filled(versions: list[Version], feature: Feature, cells: Cells) -> list[Version]:
    if cells.texts is not None:
        pairs = zip(versions, cells.texts, strict=True)
        return [
            each._replace(texts_json=with_texts(each.texts_json, {feature.slot: text}))
            for each, text in pairs
        ]
    slots = np.arange(feature.slots.stop)
    values = unpack([each.packed for each in versions], slots)
    values[:, feature.slots.start :] = cells.stored
    return [each._replace(packed=packed) for each, packed in zip(versions, pack(values, slots), strict=True)]


def _follow(edit: Edit, column: str, feature: Feature, profile: Profile, sign: str) -> None:
    """Later files, and a split by this column, now mean the feature."""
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
