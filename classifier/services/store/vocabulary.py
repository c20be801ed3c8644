"""Storing labels and nominal values. The caller holds the dataset's lock."""

from collections.abc import Mapping, Sequence

from django.conf import settings
from django.db.models import Max

from classifier.kinds.number_label import SHARED_LABEL
from classifier.kinds.vocabulary import UNSEEN, Vocabulary
from classifier.models import Category, Dataset, Feature, Label
from classifier.services.database import chunks, insert_rows
from classifier.services.store.schema import schema_of
from classifier.services.store.stored_texts import load_vocabularies


def stored_vocabularies(dataset: Dataset) -> dict[int, Vocabulary]:
    """By feature id. Unlike the schema's, they have the values that an import has stored but not shown."""
    schema = schema_of(dataset)
    return load_vocabularies(schema.features, schema.vocabularies)


def store_categories(
    dataset: Dataset, texts: Mapping[Feature, Sequence[str]], *, distinct: bool = False
) -> dict[int, Vocabulary]:
    """Store the new texts, and return the vocabularies by feature id. `distinct` is `Vocabulary.add`'s."""
    vocabularies, new_rows = stored_vocabularies(dataset), []
    for feature, given in texts.items():
        # A feature that was removed while a file was being read is not in the schema.
        stored = vocabularies.get(feature.pk) or load_vocabularies([feature], {})[feature.pk]
        vocabulary = vocabularies[feature.pk] = stored.copy()
        added = vocabulary.add(given, distinct=distinct)
        new_rows += [(feature.pk, code, text) for code, text in enumerate(added, len(stored.texts))]
    if new_rows:
        insert_rows(Category._meta.db_table, ["feature_id", "code", "text"], new_rows)
    return vocabularies


def store_labels(dataset: Dataset, texts: Sequence[str], *, distinct: bool = False) -> list[Label]:
    """Each text's label, storing the new ones. They may be the schema's own rows: do not change them.

    A label that has no samples gives way to a new spelling, so that a corrected file shows as corrected.
    """
    schema = schema_of(dataset)
    if dataset.predicts_number:
        shared = [label for label in schema.labels if label.sample_count]
        return (shared or unused_or_new(dataset, [SHARED_LABEL])) * len(texts)
    labels, vocabulary = schema.labels, schema.label_kind
    if any(vocabulary.code(text) == UNSEEN for text in dict.fromkeys(texts)):
        vocabulary = vocabulary.copy()
        added = vocabulary.add(texts, distinct=distinct)
        settings.LIMITS.check_dataset(labels=len(added))
        labels = labels + unused_or_new(dataset, added)
    return [labels[vocabulary.code(text)] for text in texts]


def unused_or_new(dataset: Dataset, texts: Sequence[str]) -> list[Label]:
    unused = dataset.labels.filter(sample_count=0)
    labels = {label.text: label for chunk in chunks(texts) for label in unused.filter(text__in=chunk)}
    first_code = dataset.labels.aggregate(last=Max("code", default=-1))["last"] + 1
    missing = enumerate((text for text in texts if text not in labels), first_code)
    new = Label.objects.bulk_create(Label(dataset=dataset, code=code, text=text) for code, text in missing)
    labels |= {label.text: label for label in new}
    return [labels[text] for text in texts]
