"""Storing labels and nominal values."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from django.conf import settings

from classifier.kinds.vocabulary import Vocabulary
from classifier.models import Category, Dataset, Feature, Label
from classifier.models.datasets import new_stamp
from classifier.services.database import insert_rows


def load_vocabularies(dataset: Dataset) -> dict[int, Vocabulary]:
    """By feature id. A feature with no stored value has none."""
    texts = defaultdict(list)
    categories = Category.objects.filter(feature__dataset=dataset).order_by("feature_id", "code")
    for feature_id, text in categories.values_list("feature_id", "text"):
        texts[feature_id].append(text)
    return {feature_id: Vocabulary(stored) for feature_id, stored in texts.items()}


def store_categories(dataset: Dataset, texts: Mapping[Feature, Sequence[str]]) -> dict[int, Vocabulary]:
    """Store the new texts, and return the vocabularies by feature id. The caller holds the dataset's lock."""
    vocabularies = load_vocabularies(dataset)
    new_rows = []
    for feature, given in texts.items():
        vocabulary = vocabularies.setdefault(feature.pk, Vocabulary())
        known = len(vocabulary.texts)
        new_rows += [(feature.pk, code, text) for code, text in enumerate(vocabulary.add(given), known)]
    if new_rows:
        insert_rows(Category._meta.db_table, ["feature_id", "code", "text"], new_rows)
        dataset.categories_stamp = new_stamp()
        dataset.save(update_fields=["categories_stamp"])
    return vocabularies


def store_labels(dataset: Dataset, texts: Sequence[str]) -> list[Label]:
    """Each text's label, storing the new ones. The caller holds the dataset's lock.

    A label that has no samples gives way to a new spelling, so that a corrected file shows as corrected.
    """
    stored = list(dataset.labels.order_by("code"))
    labels = [label for label in stored if label.sample_count]
    unused = {label.text: label for label in stored if not label.sample_count}
    vocabulary, new = Vocabulary(label.text for label in labels), list[Label]()
    for text in vocabulary.add(texts):
        if text not in unused:
            new.append(Label(dataset=dataset, code=len(stored) + len(new), text=text))
        labels.append(unused.get(text) or new[-1])
    codes = [vocabulary.code(text) for text in texts]
    settings.LIMITS.check_dataset(labels=len(set(codes)))
    Label.objects.bulk_create(new)
    return [labels[code] for code in codes]
