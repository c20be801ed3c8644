"""Reading a dataset's labels and nominal values. After an edit, only what changed is read again."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from classifier.kinds.category import CategoryLabels
from classifier.kinds.number_label import NumberLabels
from classifier.kinds.vocabulary import Vocabulary
from classifier.models import Category, Dataset, Feature, Label
from classifier.services.database import Select, fetch_rows

_ERASED = Label(text="")
_labels_since = Select(Label, "dataset_id = %s AND revision > %s")
_FROM_CODES = f"""
    SELECT feature_id, code, text FROM (VALUES {{}}) known CROSS JOIN {Category._meta.db_table}
    WHERE feature_id = known.column1 AND code >= known.column2 ORDER BY feature_id, code
"""


@dataclass(frozen=True)
class StoredLabels:
    """Those without samples too. `by_code` has a label with no text and no id where one was erased."""

    revision: int
    by_code: list[Label]
    by_id: dict[int, Label]
    kind: CategoryLabels


def load_labels(dataset: Dataset, held: StoredLabels | None) -> StoredLabels:
    """`held` is from an earlier revision, since which no label has been respelled or erased."""
    by_code, by_id = (held.by_code.copy(), held.by_id.copy()) if held else ([], {})
    kind = held.kind if held and held.kind.keep_case == dataset.label_keep_case else None
    changed = []
    for label in _labels_since(dataset.pk, held.revision if held else -1):
        by_code += [_ERASED] * (label.code + 1 - len(by_code))
        former = by_code[label.code]
        if (former.text, former.sample_count > 0) != (label.text, label.sample_count > 0):
            changed.append(label)
        by_code[label.code] = by_id[label.pk] = label
    if kind and [label.code for label in changed] == [len(kind.texts)] and changed[0].sample_count:
        kind = kind.extended(changed.pop().text)
    if dataset.predicts_number:
        kind = NumberLabels()
    elif changed or kind is None or isinstance(kind, NumberLabels):
        in_use = [label.code for label in by_code if label.sample_count]
        kind = CategoryLabels([label.text for label in by_code], in_use, keep_case=dataset.label_keep_case)
    return StoredLabels(dataset.revision, by_code, by_id, kind)


def load_vocabularies(features: Sequence[Feature], held: Mapping[int, Vocabulary]) -> dict[int, Vocabulary]:
    """By id, for the features that have one. No value has been respelled or erased since `held` was read."""
    vocabularies = {}
    for feature in features:
        if feature.coded:
            old = held.get(feature.pk)
            usable = old and old.keep_case == feature.keep_case
            vocabularies[feature.pk] = old if old and usable else Vocabulary(keep_case=feature.keep_case)
    for feature_id, texts in _later_texts(vocabularies).items():
        vocabularies[feature_id] = _extended(vocabularies[feature_id], texts)
    return vocabularies


def _later_texts(vocabularies: Mapping[int, Vocabulary]) -> dict[int, list[str]]:
    """By feature id: the stored texts that follow the vocabulary's last."""
    known = {feature_id: len(each.texts) for feature_id, each in vocabularies.items()}
    pairs = ", ".join(f"({feature_id:d}, {count:d})" for feature_id, count in known.items())
    later = defaultdict[int, list[str]](list)
    for feature_id, code, text in fetch_rows(_FROM_CODES.format(pairs), []) if known else ():
        texts = later[feature_id]
        texts += [""] * (code - known[feature_id] - len(texts))
        texts.append(text)
    return later


def _extended(vocabulary: Vocabulary, texts: list[str]) -> Vocabulary:
    if len(texts) > 10:
        return Vocabulary(vocabulary.texts + texts, keep_case=vocabulary.keep_case)
    vocabulary = vocabulary.copy()
    for text in texts:
        vocabulary.append(text)
    return vocabulary
