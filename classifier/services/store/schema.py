"""All that a dataset is at one revision, apart from its samples."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from msgspec import convert
from numpy.typing import ArrayLike, NDArray

from classifier.kinds import KINDS
from classifier.kinds.base import NUMBER, Kind, Texts, Value
from classifier.kinds.category import CategoryLabels
from classifier.kinds.layout import Layout
from classifier.kinds.names import Names
from classifier.kinds.numeric import shown_number
from classifier.kinds.score_names import score_names
from classifier.kinds.vocabulary import Vocabulary
from classifier.knn.model import all_columns
from classifier.knn.scores import NO_SCORES, Scores
from classifier.knn.settings import Settings
from classifier.lazy import lazy
from classifier.models import Change, Dataset, Feature, Label
from classifier.services.access import no_such_dataset
from classifier.services.database import Select, consistent_read, fetch_rows
from classifier.services.recent import Recent
from classifier.services.store.packing import pack_texts, unpack, unpack_texts
from classifier.services.store.stored_scores import load_scores
from classifier.services.store.stored_texts import StoredLabels, load_labels, load_vocabularies
from classifier.tables.options import ColumnRole
from classifier.tables.profile import Profile
from classifier.values import fold

# Rough bytes held for each feature, label and nominal value.
_BYTES_A_TEXT = 400
_PAST_ALL_SLOTS = 2**32
_recent: Recent["Schema"] = Recent(share=0.1)
# An evaluation raises no revision, so its stamp would go stale in a schema that is held.
_dataset = Select(Dataset, "id = %s AND state <> 'deleted'", deferred=("import_profile", "evaluation_stamp"))
_features = Select(Feature, "dataset_id = %s AND NOT removed ORDER BY slot")
_IN_HISTORY = f"SELECT 1 FROM {Change._meta.db_table} WHERE dataset_id = %s AND revision = %s AND stamp = %s"


@dataclass(frozen=True, eq=False)
class Schema:
    """Shared between threads: nothing reached from here may be changed.

    `features`, `names` and `kinds` go by a feature's place; the arrays go by the engine's column.
    The features' columns are followed by the scores', and then by the label if it is a number. Only
    `all_weights` and `all_types` include those.
    """

    dataset: Dataset
    features: list[Feature]
    stored_labels: StoredLabels
    vocabularies: dict[int, Vocabulary]
    scores_by_slot: Scores

    @property
    def revision(self) -> int:
        return self.dataset.revision

    @lazy
    def settings(self) -> Settings:
        return self.dataset.settings

    @lazy
    def names(self) -> Names:
        return Names(feature.name for feature in self.features)

    @lazy
    def kinds(self) -> list[Kind]:
        return [KINDS[each.kind](each.options, self.vocabularies.get(each.pk)) for each in self.features]

    @lazy
    def layout(self) -> Layout:
        return Layout(self.kinds)

    @lazy
    def slots(self) -> NDArray[np.intp]:
        """[column]: a number that names it for good. Where it is measured as stored, that is its slot."""
        layout = self.layout
        within = np.arange(layout.width) - layout.starts[layout.places]
        within[np.isin(layout.places, layout.derived)] *= _PAST_ALL_SLOTS
        return np.array([feature.slot for feature in self.features], np.intp)[layout.places] + within

    @lazy
    def stored_slots(self) -> NDArray[np.intp]:
        """[stored column]: where it lies in a sample's packed numbers."""
        stored, firsts = self.layout.stored, np.array([each.first_slot for each in self.features], np.intp)
        return (firsts - stored.starts)[stored.places] + np.arange(stored.width)

    @lazy
    def weights(self) -> NDArray[np.float64]:
        return self.layout.weights([feature.weight for feature in self.features])

    @lazy
    def fitted_scores(self) -> Scores:
        """Those that the present features can give, even if they are switched off."""
        return self.by_column(self.scores_by_slot).on(self.weights > 0)

    @property
    def scores(self) -> Scores:
        """Those that count."""
        return self.fitted_scores if self.dataset.use_scores else NO_SCORES

    @lazy
    def all_weights(self) -> NDArray[np.float64]:
        return np.append(self.scores.extend_weights(self.weights), [0.0] * self.dataset.predicts_number)

    def extend(
        self, values: np.ndarray, texts: Texts | None = None, numbers: ArrayLike = np.nan
    ) -> np.ndarray:
        """All the engine's columns, from the features' own. `numbers` are the labels, which items lack."""
        return all_columns(self.scores, values, texts, numbers if self.dataset.predicts_number else None)

    @lazy
    def all_types(self) -> NDArray[np.int8]:
        return np.pad(
            self.layout.types, (0, len(self.all_weights) - self.layout.width), constant_values=NUMBER
        )

    @lazy
    def score_labels(self) -> list[str | None]:
        """What each fitted score leans to. None for a label that has no samples any more."""
        labels = [self.labels[code] if code >= 0 else None for code in self.fitted_scores.labels.tolist()]
        return [label.text if label and label.sample_count else None for label in labels]

    @lazy
    def score_names(self) -> list[str]:
        number_name = self.dataset.label_name if self.dataset.predicts_number else None
        return score_names(self.score_labels, self.names, number_name)

    def by_column(self, by_slot: Scores) -> Scores:
        return by_slot and by_slot.moved({slot: column for column, slot in enumerate(self.slots.tolist())})

    def by_slot(self, scores: Scores) -> Scores:
        return scores.moved(dict(enumerate(self.slots.tolist())))

    def feature_at(self, column: int) -> Feature:
        return self.features[self.layout.places[column]]

    @property
    def labels(self) -> list[Label]:
        """By code, those without samples too."""
        return self.stored_labels.by_code

    @property
    def labels_by_id(self) -> dict[int, Label]:
        return self.stored_labels.by_id

    @property
    def label_kind(self) -> CategoryLabels:
        return self.stored_labels.kind

    @lazy
    def used_labels(self) -> list[Label]:
        """The labels that have samples, in alphabetical order. Numbers are not listed."""
        if self.dataset.predicts_number:
            return []
        order = np.argsort(self.label_kind.rank)[: len(self.label_kind.in_use)]
        return [self.labels[code] for code in order.tolist()]

    @lazy
    def other_columns(self) -> frozenset[str]:
        """The folded names of the columns that the dataset's tables have besides its features."""
        slots = {feature.slot for feature in self.features}
        imported = [each.name for each in self.read_profile().columns if each.slot not in slots]
        own = [ColumnRole.NAME, ColumnRole.KEY, self.dataset.label_name, *self.dataset.extra_columns]
        return frozenset(map(fold, own + imported))

    def read_profile(self) -> Profile:
        """It may be large, so the schema does not hold it."""
        stored = Dataset.every.filter(pk=self.dataset.pk).values_list("import_profile", flat=True).first()
        return convert(stored or {}, Profile)

    def narrowed(self, places: Iterable[int]) -> "Schema":
        """For showing a few features of stored samples, without decoding thousands."""
        return replace(self, features=[self.features[place] for place in places], scores_by_slot=NO_SCORES)

    def place(self, name: str) -> int | None:
        return self.names.place(name)

    def label(self, text: str) -> Label | None:
        code = -1 if self.dataset.predicts_number else self.label_kind.encode(text)
        return self.labels[code] if code >= 0 else None

    def label_of(self, label_id: int, number: float | None) -> str | float:
        """A stored sample's label, as users see it."""
        return self.labels_by_id[label_id].text if number is None else shown_number(number)

    def texts(self, texts_json: Sequence[str | None]) -> Texts:
        """Those of stored rows."""
        if not (places := self.layout.textual):
            return {}
        texts = unpack_texts(texts_json, [self.features[place].slot for place in places])
        return dict(zip(self.layout.starts[places].tolist(), texts, strict=True))

    def texts_json(self, rows: Sequence[Sequence[Value]]) -> list[str | None]:
        """The texts of parsed rows, as they are stored."""
        by_slot = {self.feature_at(column).slot: each for column, each in self.layout.texts(rows).items()}
        return pack_texts(by_slot, len(rows))

    def stored_rows(
        self, packed: Sequence[bytes | memoryview], texts_json: Sequence[str | None]
    ) -> list[list[Value]]:
        """Stored rows as parsed ones."""
        return self.layout.decode(unpack(packed, self.stored_slots), self.texts(texts_json))

    def named_values(
        self, packed: Sequence[bytes | memoryview], texts_json: Sequence[str | None]
    ) -> list[dict[str, Value]]:
        """Stored rows as {feature name: value}."""
        return [dict(zip(self.names, row, strict=True)) for row in self.stored_rows(packed, texts_json)]


def schema_of(dataset: Dataset) -> Schema:
    """The schema at the revision `dataset` was read at or, if that has passed, at the present one.

    To show stored samples with it, read the dataset and the samples in one `consistent_read`.
    """
    held = _recent.get(dataset.pk)
    return held if held and _stamps(held.dataset) == _stamps(dataset) else current_schema(dataset.pk)


def _stamps(dataset: Dataset) -> tuple[str, str]:
    """Erasing unused texts raises no revision, so it takes both to tell that a schema is current."""
    return dataset.stamp, dataset.categories_stamp


def current_schema(dataset_id: int) -> Schema:
    held = _recent.get(dataset_id)
    with consistent_read():
        if not (found := _dataset(dataset_id)):
            raise no_such_dataset()
        (dataset,) = found
        if held and _stamps(held.dataset) == _stamps(dataset):
            return held
        base = held if held and _can_catch_up(held.dataset, dataset) else None
        features = _features(dataset_id)
        labels = load_labels(dataset, base.stored_labels if base else None)
        vocabularies = load_vocabularies(features, base.vocabularies if base else {})
        same_scores = base and base.dataset.scores_stamp == dataset.scores_stamp
        scores = base.scores_by_slot if base and same_scores else load_scores(dataset)
    schema = Schema(dataset, features, labels, vocabularies, scores)
    texts = len(features) + len(labels.by_id) + sum(len(each.texts) for each in vocabularies.values())
    texts += sum(len(term.points) for term in scores.terms)
    _recent.put(dataset_id, schema, _BYTES_A_TEXT * (texts + 10))
    return schema


def _can_catch_up(old: Dataset, new: Dataset) -> bool:
    """Not from a revision that was rolled back, or lost in a restore."""
    same_texts = old.categories_stamp == new.categories_stamp
    return same_texts and bool(fetch_rows(_IN_HISTORY, [new.pk, old.revision, old.stamp]))
