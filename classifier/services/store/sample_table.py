"""A whole table of checked samples, on its way into a dataset."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from classifier.kinds.number_label import SHARED_LABEL
from classifier.lazy import lazy
from classifier.models import Dataset, Feature, Sample
from classifier.services.store.browsing import samples_by_id, samples_by_key


@dataclass
class NewKeys:
    """Stored samples that get a key, as they were at `revision`.

    A key that one had before moves to the extra column `former_column`, if that is named.
    """

    ids: dict[str, int] = field(default_factory=dict)  # by the new key
    revision: int = 0
    former_column: str = ""

    @lazy
    def _rekeyed(self) -> set[int]:
        return set(self.ids.values())

    def find(self, dataset: Dataset, keys: Sequence[str]) -> dict[str, Sample]:
        """The samples that will have these keys."""
        keyed = samples_by_key(dataset, keys)
        found = {key: sample for key, sample in keyed.items() if sample.pk not in self._rekeyed}
        wanted = {self.ids[key]: key for key in keys if key in self.ids}
        return found | {wanted[each.pk]: each for part in samples_by_id(dataset, [*wanted]) for each in part}


@dataclass
class SampleTable:
    """n checked samples. The sequences are only sliced, so they may build their lists on demand.

    A sample that a key updates keeps what the table has no column for.
    """

    features: list[Feature]  # the dataset's features that `values` has, in that order
    values: NDArray[np.float64]  # [n, stored column]; NaN is a blank; a nominal value indexes `categories`
    categories: Mapping[int, Sequence[str]]  # by column of `values`
    # [n], indexing `label_texts`; -1 keeps that of the sample updated. `numbers` take the place of both.
    labels: NDArray[np.integer] = field(default_factory=lambda: np.empty(0, np.int8))
    label_texts: Sequence[str] = ()
    names: Sequence[str] | None = None
    keys: Sequence[str] | None = None  # no two alike, but "" is no key
    extras: Sequence[Mapping[str, str]] | None = None
    extra_columns: Sequence[str] = ()
    new_keys: NewKeys = field(default_factory=NewKeys)
    texts: Mapping[int, Sequence[str | None]] = field(default_factory=dict)  # by column of `values`
    numbers: NDArray[np.float64] | None = None  # [n]; NaN keeps that of the sample updated

    def __post_init__(self) -> None:
        if self.numbers is not None:
            self.labels, self.label_texts = -np.isnan(self.numbers).astype(np.int8), [SHARED_LABEL]

    @lazy
    def owners(self) -> list[Feature]:
        """By column of `values`."""
        return [feature for feature in self.features for _ in feature.slots]

    @property
    def nominal_texts(self) -> dict[Feature, Sequence[str]]:
        return {self.owners[column]: texts for column, texts in self.categories.items()}

    def texts_by_slot(self, part: slice) -> dict[int, Sequence[str | None]]:
        return {self.owners[column].slot: texts[part] for column, texts in self.texts.items()}

    @lazy
    def slots(self) -> NDArray[np.intp]:
        return np.array([slot for feature in self.features for slot in feature.slots], np.intp)

    def parts(self) -> list[slice]:
        """Runs of rows that each take about a tenth of a second to write."""
        size = max(
            50, 1_000_000 // (len(self.slots) + 4 * len(self.extra_columns) + 200 * len(self.texts) + 16)
        )
        return [slice(start, start + size) for start in range(0, len(self.labels), size)]

    def recoded(self, part: slice, codes: Mapping[int, NDArray]) -> NDArray[np.float64]:
        """The values, with the dataset's `codes` in place of the table's own for nominal ones."""
        values = self.values[part].copy() if codes else self.values[part]
        for column, stored_codes in codes.items():
            filled = ~np.isnan(values[:, column])
            values[filled, column] = stored_codes[values[filled, column].astype(np.intp)]
        return values
