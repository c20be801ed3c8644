"""What an estimator holds once it has samples, and how samples become a model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from classifier.errors import BadInput
from classifier.estimators.features import Features, Rows
from classifier.kinds.category import CategoryLabels
from classifier.kinds.score_names import score_names
from classifier.knn.model import Calibrated, Model, held_texts
from classifier.knn.quality.assessment import assess
from classifier.knn.quality.choice import choose_tuning
from classifier.knn.quality.folds import TunedSettings
from classifier.knn.quality.labelled import Labelled
from classifier.knn.reading.verdicts import Stored
from classifier.knn.samples import Samples
from classifier.knn.scores import Scores
from classifier.knn.settings import Settings, check_metric
from classifier.knn.split import MIN_GROUPS, Split


class Target(NamedTuple):
    kind: CategoryLabels
    codes: np.ndarray  # [sample]; all 0 where the label is a number
    numbers: np.ndarray | None = None
    name: str = "label"


def new_model(
    features: Features, rows: Rows, target: Target, settings: Settings, weights: np.ndarray, scores: Scores
) -> Model:
    """A sample's id is its row."""
    check_metric(settings.metric, features.layout.types, weights)
    ids, names, values = np.arange(len(target.codes)), features.names, scores.extend(rows.values, rows.texts)
    if target.numbers is not None:
        values = np.column_stack([values, target.numbers])
    types = np.pad(features.layout.types, (0, values.shape[1] - features.layout.width))
    labels = [target.kind.texts[code] if code >= 0 else None for code in scores.labels.tolist()]
    model = Model(
        names,
        features.layout,
        target.kind,
        Samples.from_arrays(values, target.codes, ids, types),
        settings,
        weights,
        scores,
        score_names(labels, names, None if target.numbers is None else target.name),
        target.name,
        texts=partial(held_texts, ids, rows.texts),
    )
    return replace(model, samples=model.samples.indexed(settings, model.all_weights))


@dataclass
class Fitted:
    """`extras`, `names` and `keys` are the samples' texts that are not measured, as Arrow arrays."""

    features: Features
    model: Model
    stored: np.ndarray | None  # the samples' stored numbers, unless they are measured just as they are
    extras: dict[str, Any] = field(default_factory=dict)
    names: Any = None
    keys: Any = None
    # The `group` and the `time`, if they were given: each is a column's name, or an Arrow array of texts.
    related: dict[str, Any] = field(default_factory=dict)
    usable: np.ndarray | None = None  # [column]: those that tuning may weigh. None once it is evaluated
    split: str | None = None

    def tune(self, rows: Rows, target: Target) -> None:
        """As the site tunes a new import, which it then evaluates."""
        assert self.usable is not None
        settings, split = self.model.settings, self._find_split()
        present = TunedSettings(settings, self.model.weights)
        _, tuned = choose_tuning(self._labelled(), present, self.usable, split, balanced=settings.balanced)
        self.model = new_model(self.features, rows, target, tuned.settings, tuned.weights, tuned.scores)
        self.evaluate(split, tuned)

    def evaluate(self, split: Split | None = None, tuned: TunedSettings | None = None) -> None:
        """Calibrate plausible labels, intervals and `unusual`, unless that has been done."""
        if self.usable is None or len(self.model.samples) < 2:
            return
        model, split = self.model, split or self._find_split()
        trust = assess(self._labelled(), model.settings, model.weights, model.scores, split, tuned).trust
        if trust:
            self.model = replace(model, calibrated=Calibrated.of(trust, model.label_kind))
        self.usable, self.split = None, split.kind

    def _labelled(self) -> Labelled:
        model = self.model
        rank = None if model.predicts_number else model.label_kind.rank
        return Labelled(model.samples, model.layout, rank, model.texts)

    def _find_split(self) -> Split:
        from classifier.related_columns import EXTRA, FEATURE, ColumnSplitFinder  # It loads pyarrow.

        assert self.usable is not None
        features = [f"{FEATURE}{place}" for place in range(len(self.model.names))]
        others = {f"{EXTRA}{name}": cells for name, cells in self.extras.items()}
        sources = dict(zip([*self.model.names, *self.extras], [*features, *others], strict=True))
        chosen = {key: sources[each] if isinstance(each, str) else key for key, each in self.related.items()}

        def texts(ids: np.ndarray, wanted: Sequence[str]) -> list[list[str]]:
            return [(others | self.related)[source].take(ids).to_pylist() for source in wanted]

        found = ColumnSplitFinder(self._labelled(), self.usable, features, list(others), texts).find(**chosen)
        if found.refused:
            raise BadInput(
                f"The given groups or times leave no samples to judge by: there must be {MIN_GROUPS} groups "
                "or more, and most times must be dates or numbers that differ."
            )
        return found.split

    def records(self, ids: np.ndarray) -> dict[int, Stored]:
        """What is shown of these samples when they are neighbours."""
        model = self.model
        stored = model.samples.take(ids)[0][:, : model.width] if self.stored is None else self.stored[ids]
        values = model.layout.decode(stored, model.texts(ids))
        names, keys, *extras = (
            [None] * len(ids) if column is None else column.take(ids).to_pylist()
            for column in (self.names, self.keys, *self.extras.values())
        )
        return {
            pk: (
                name or "",
                dict(zip(model.names, row, strict=True)),
                key or None,
                {heading: text for heading, text in zip(self.extras, extra, strict=True) if text},
            )
            for pk, name, row, key, *extra in zip(ids.tolist(), names, values, keys, *extras, strict=True)
        }
