"""Correcting how a stored label or nominal value is spelled."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from django.db.models import BinaryField, QuerySet
from django.db.models.functions import Substr

from classifier.kinds.base import Value
from classifier.kinds.vocabulary import Vocabulary, whole_number
from classifier.models import Dataset, Feature, Label, Sample
from classifier.services.database import chunks
from classifier.services.store.browsing import StoredSample, samples_of
from classifier.services.store.changes import Edit
from classifier.services.store.packing import STORED, cell_bytes, cell_number
from classifier.services.store.vocabulary import store_categories, stored_vocabularies
from classifier.values import listed, quote

_ROWS_A_LOOK = 200


def encode_rows(edit: Edit, rows: Sequence[Sequence[Value]]) -> np.ndarray:
    """Parsed rows that are about to be stored, as numbers. Stores any new nominal values."""
    schema, texts = edit.schema, {}
    for place in schema.layout.coded:
        given = dict.fromkeys(text for row in rows if isinstance(text := row[place], str))
        if any(schema.kinds[place].vocabulary.spelling(text) != text for text in given):
            texts[schema.features[place]] = list(given)
    if texts:
        respell_unused_values(edit, texts)
        schema = replace(schema, vocabularies=store_categories(edit.dataset, texts))
    return schema.layout.store(rows)


def respell_unused_values(edit: Edit, texts: Mapping[Feature, Sequence[str]]) -> None:
    """A stored value that no sample has takes the first spelling that it is now given."""
    vocabularies = stored_vocabularies(edit.dataset)
    for feature, given in texts.items():
        if spellings := _other_spellings(vocabularies.get(feature.pk, Vocabulary()), given):
            for codes in chunks(sorted(spellings)):
                for category in feature.categories.filter(code__in=_unused(edit.dataset, feature, codes)):
                    edit.set(category, text=spellings[category.code])


def respell_unused_labels(edit: Edit, texts: Sequence[str]) -> None:
    """The same for the labels that had samples when the edit began, and have none now."""
    spellings = _other_spellings(edit.schema.label_kind, texts)
    for codes in chunks(list(spellings)):
        for label in edit.dataset.labels.filter(code__in=codes, sample_count=0):
            edit.set(label, text=spellings[label.code])


def _other_spellings(vocabulary: Vocabulary, texts: Sequence[str]) -> dict[int, str]:
    """By code. `1.0` is how a program writes the stored `1`, and no correction."""
    first = {vocabulary.code(text): text for text in reversed(texts)}
    return {
        code: text
        for code, text in first.items()
        if code >= 0 and vocabulary.texts[code] not in (text, whole_number(text))
    }


def samples_having(dataset: Dataset, feature: Feature, codes: Iterable[int]) -> QuerySet[Sample]:
    """Those with one of these codes for the feature, which each has as the bytes `cell`."""
    cell = Substr("packed", feature.slot * STORED.itemsize + 1, STORED.itemsize, output_field=BinaryField())
    return samples_of(dataset).annotate(cell=cell).filter(cell__in=list(map(cell_bytes, codes)))


def _unused(dataset: Dataset, feature: Feature, codes: Collection[int]) -> set[int]:
    """Reads no further than it must, as most of the values asked about are common."""
    unused, after = set(codes), 0
    while unused:
        rows = samples_having(dataset, feature, unused).filter(pk__gt=after)
        if not (found := list(rows.values_list("pk", "cell")[: min(len(unused), _ROWS_A_LOOK)])):  # type: ignore[misc]
            break
        unused -= {int(cell_number(cell)) for _, cell in found}
        after = found[-1][0]
    return unused


def correct_spellings(edit: Edit, sample: StoredSample, label: str | float, values: Sequence[Value]) -> None:
    """A sample was given its own label or value in other capitals, which corrects it for all samples."""
    schema, corrected = edit.schema, []
    if isinstance(label, str) and _recased(schema.label_kind, str(sample.label), label):
        edit.set(Label.objects.get(dataset=edit.dataset, code=schema.label_kind.code(label)), text=label)
        corrected.append(f"{quote(sample.label)} as {quote(label)}")
    for place in schema.layout.coded:
        vocabulary, old, new = (
            schema.kinds[place].vocabulary,
            sample.values[schema.names[place]],
            values[place],
        )
        if isinstance(old, str) and isinstance(new, str) and _recased(vocabulary, old, new):
            edit.set(schema.features[place].categories.get(code=vocabulary.code(new)), text=new)
            corrected.append(f"{quote(old)} as {quote(new)}")
    if corrected:
        start = f"{edit.summary}; respelled" if edit.summary else "Respelled"
        edit.summary = f"{start} {listed(corrected)} in every sample"


def _recased(vocabulary: Vocabulary, old: str, new: str) -> bool:
    return old != new and old.casefold() == new.casefold() and vocabulary.spelling(new) == old
