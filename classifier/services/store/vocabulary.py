"""Labels and nominal values: texts that are stored once, and referred to by code."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from django.conf import settings

from classifier.models import Category, Dataset, Feature, Label
from classifier.models.datasets import new_stamp
from classifier.services.database import insert_rows
from classifier.values import fold


class Vocabulary:
    """One nominal feature's texts, in the order of their codes."""

    def __init__(self, texts: Iterable[str] = ()):
        self.texts = list(texts)
        self._codes = {fold(text): code for code, text in enumerate(self.texts)}

    def code(self, text: str) -> int:
        """-1 for a text that was never stored."""
        return self._codes.get(fold(text), -1)

    def add(self, text: str) -> None:
        if self._codes.setdefault(fold(text), len(self.texts)) == len(self.texts):
            self.texts.append(text)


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
        for text in dict.fromkeys(given):
            vocabulary.add(text)
        new_rows += [(feature.pk, code, text) for code, text in enumerate(vocabulary.texts[known:], known)]
    if new_rows:
        insert_rows(Category._meta.db_table, ["feature_id", "code", "text"], new_rows)
        dataset.categories_stamp = new_stamp()
        dataset.save(update_fields=["categories_stamp"])
    return vocabularies


def store_labels(dataset: Dataset, texts: Sequence[str]) -> list[Label]:
    """Each text's label, storing the new ones. The caller holds the dataset's lock.

    A label that has no samples gives way to a new spelling, so that a corrected file shows as corrected.
    """
    stored = list(dataset.labels.order_by("sample_count", "code"))
    by_fold = {fold(label.text): label for label in stored}
    found: dict[str, Label] = {}
    new: list[Label] = []
    for text in dict.fromkeys(texts):
        if (folded := fold(text)) in found:
            continue
        label = by_fold.get(folded)
        if label is None or (label.sample_count == 0 and label.text != text):
            new.append(label := Label(dataset=dataset, code=len(stored) + len(new), text=text))
        found[folded] = label
    settings.LIMITS.check_dataset(labels=len(found))
    Label.objects.bulk_create(new)
    return [found[fold(text)] for text in texts]
