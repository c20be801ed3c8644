"""All that a dataset is at one revision, apart from its samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from classifier.knn.settings import Settings
from classifier.models import Dataset, Feature, Label
from classifier.services.access import no_such_dataset
from classifier.services.database import consistent_read
from classifier.services.recent import Recent
from classifier.services.store.packing import unpack
from classifier.services.store.vocabulary import Vocabulary, load_vocabularies
from classifier.values import fold

Value = float | str | None

_NO_TEXTS = Vocabulary()
# Rough bytes held for each feature, label and nominal value.
_BYTES_A_TEXT = 400
_recent: Recent["Schema"] = Recent(share=0.1)


@dataclass(frozen=True, eq=False)
class Schema:
    """Shared between threads: nothing reached from here may be changed."""

    dataset: Dataset
    features: list[Feature]
    labels: list[Label]  # by code, those without samples too
    vocabularies: dict[int, Vocabulary]

    @property
    def revision(self) -> int:
        return self.dataset.revision

    @cached_property
    def settings(self) -> Settings:
        return self.dataset.settings

    @cached_property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @cached_property
    def slots(self) -> NDArray[np.intp]:
        return np.array([feature.slot for feature in self.features], np.intp)

    @cached_property
    def weights(self) -> NDArray[np.float64]:
        return np.array([feature.weight for feature in self.features], np.float64)

    @cached_property
    def nominal(self) -> NDArray[np.bool_]:
        return np.array([feature.nominal for feature in self.features], np.bool_)

    @cached_property
    def nominal_columns(self) -> list[int]:
        return np.flatnonzero(self.nominal).tolist()

    @cached_property
    def label_texts(self) -> list[str]:
        return [label.text for label in self.labels]

    @cached_property
    def label_rank(self) -> NDArray[np.int32]:
        """By code: each label's place in the order of folded texts, which settles the last tie."""
        order = sorted(range(len(self.labels)), key=lambda code: fold(self.label_texts[code]))
        return np.argsort(order).astype(np.int32)

    @cached_property
    def used_labels(self) -> list[Label]:
        """The labels that have samples, in alphabetical order."""
        return sorted((label for label in self.labels if label.sample_count), key=lambda x: fold(x.text))

    @cached_property
    def labels_by_id(self) -> dict[int, Label]:
        return {label.pk: label for label in self.labels}

    @cached_property
    def _columns(self) -> dict[str, int]:
        columns = {fold(name): column for column, name in enumerate(self.names)}
        return columns | {name: column for column, name in enumerate(self.names)}

    def column(self, name: str) -> int | None:
        found = self._columns.get(name)
        return self._columns.get(fold(name)) if found is None else found

    def label(self, text: str) -> Label | None:
        folded = fold(text)
        return next((label for label in self.used_labels if fold(label.text) == folded), None)

    def vocabulary(self, column: int) -> Vocabulary:
        return self.vocabularies.get(self.features[column].pk, _NO_TEXTS)

    def decode(self, values: NDArray[np.float64]) -> list[list[Value]]:
        """values [n, d] as users gave them: None for a blank, text for a code, and 2 rather than 2.0."""
        shown = values.astype(object)
        whole = (values == np.floor(values)) & (np.abs(values) < 1e15)
        shown[whole] = values[whole].astype(np.int64)
        shown[np.isnan(values)] = None
        for column in self.nominal_columns:
            texts = self.vocabulary(column).texts
            shown[:, column] = [None if code is None else texts[code] for code in shown[:, column]]
        return shown.tolist()

    def named_values(self, packed: Sequence[bytes | memoryview]) -> list[dict[str, Value]]:
        """Stored rows as {feature name: value}."""
        return [dict(zip(self.names, row, strict=True)) for row in self.decode(unpack(packed, self.slots))]


def schema_of(dataset: Dataset) -> Schema:
    """The schema at the revision `dataset` was read at or, if that has passed, at the present one.

    To show stored samples with it, read the dataset and the samples in one `consistent_read`.
    """
    held = _recent.get(dataset.pk)
    return held if held and held.dataset.stamp == dataset.stamp else current_schema(dataset.pk)


def current_schema(dataset_id: int) -> Schema:
    held = _recent.get(dataset_id)
    with consistent_read():
        # An evaluation raises no revision, so its stamp would go stale in a schema that is held.
        dataset = Dataset.objects.defer("import_profile", "evaluation_stamp").filter(pk=dataset_id).first()
        if dataset is None:
            raise no_such_dataset()
        if held and held.dataset.stamp == dataset.stamp:
            return held
        same_texts = held and held.dataset.categories_stamp == dataset.categories_stamp
        vocabularies = held.vocabularies if held and same_texts else load_vocabularies(dataset)
        labels = list(dataset.labels.order_by("code"))
        schema = Schema(dataset, list(dataset.features.all()), labels, vocabularies)
    texts = len(schema.features) + len(labels) + sum(len(each.texts) for each in vocabularies.values())
    _recent.put(dataset_id, schema, _BYTES_A_TEXT * (texts + 10))
    return schema
