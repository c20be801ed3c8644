"""A dataset at one revision: all that it takes to answer an item, with no database behind it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from classifier.kinds.base import Texts
from classifier.kinds.category import CategoryLabels
from classifier.kinds.date import Date
from classifier.kinds.layout import Layout
from classifier.kinds.names import Names
from classifier.kinds.number_label import NumberLabels
from classifier.knn.answers import Answers, classify
from classifier.knn.ngrams import TextsOf, no_texts
from classifier.knn.quality.conformal import PlausibleLabels
from classifier.knn.quality.intervals import Intervals
from classifier.knn.quality.trust import Trust
from classifier.knn.quality.unusual import UnusualThreshold
from classifier.knn.samples import Samples
from classifier.knn.scores import NO_SCORES, Scores
from classifier.knn.settings import Settings
from classifier.knn.words import Lexicon
from classifier.lazy import lazy


class Calibrated(NamedTuple):
    """What an evaluation left, made ready. Only the reaches of `trust` hold under other settings."""

    trust: Trust[int] | None = None
    plausible: PlausibleLabels | None = None
    intervals: Intervals | None = None

    @classmethod
    def of(cls, trust: Trust[int], labels: CategoryLabels) -> "Calibrated":
        calibration = trust.calibration()
        plausible = PlausibleLabels(calibration, labels.in_use) if calibration else None
        return cls(trust, plausible, trust.interval)


@dataclass(frozen=True, eq=False)
class Model:
    """`names` go by a feature's place and `weights` by its columns.

    `samples` has the features' columns, then those of the scores, and last a label that is a number.
    """

    names: Names
    layout: Layout
    label_kind: CategoryLabels
    samples: Samples
    settings: Settings
    weights: np.ndarray
    scores: Scores = NO_SCORES
    score_names: Sequence[str] = ()
    label_name: str = "label"
    texts: TextsOf = no_texts
    calibrated: Calibrated = field(default_factory=Calibrated)
    revision: int = 0
    # These two are for a holder that keeps them from one revision to the next. Lexicons go by column.
    thresholds: Callable[["Model", Settings], UnusualThreshold] | None = None
    lexicons: dict[int, Lexicon] = field(default_factory=dict)

    @property
    def predicts_number(self) -> bool:
        return isinstance(self.label_kind, NumberLabels)

    @property
    def width(self) -> int:
        """How many columns the features take."""
        return self.layout.width

    @lazy
    def all_weights(self) -> np.ndarray:
        weights = self.scores.extend_weights(self.weights)
        return np.append(weights, 0.0) if self.predicts_number else weights

    @property
    def dates(self) -> np.ndarray:
        """The columns that hold a date's time elapsed."""
        kinds = self.layout.kinds
        return self.layout.starts[
            [place for place in self.layout.converted if isinstance(kinds[place], Date)]
        ]

    def column_name(self, column: int) -> str:
        """That of its feature or score."""
        score = column - self.width
        return self.score_names[score] if score >= 0 else self.names[self.layout.places[column]]

    def extend(self, values: np.ndarray, texts: Texts | None = None) -> np.ndarray:
        """Items' values [item, column] with all the samples' columns."""
        return all_columns(self.scores, values, texts, np.nan if self.predicts_number else None)

    def classify(self, items: np.ndarray, settings: Settings | None = None, **options: Any) -> Answers:
        """The engine's `classify`, for items that have all the samples' columns."""
        rank = self.label_kind.rank
        return classify(self.samples, items, settings or self.settings, self.all_weights, rank, **options)

    def least_reach(self, k: int) -> float:
        return self.calibrated.trust.least_reach(k) if self.calibrated.trust else 0

    def new_threshold(self, settings: Settings) -> UnusualThreshold:
        return UnusualThreshold(self.samples, settings, self.all_weights, self.least_reach(settings.k))

    def threshold(self, settings: Settings) -> UnusualThreshold:
        if self.thresholds:
            return self.thresholds(self, settings)
        return self._own_threshold if settings == self.settings else self.new_threshold(settings)

    @lazy
    def _own_threshold(self) -> UnusualThreshold:
        return self.new_threshold(self.settings)

    def strangers(self, column: int, texts: Sequence[str | None]) -> np.ndarray:
        """Which of these texts, for the feature at this column, share no word with any sample."""
        return self.lexicons.setdefault(column, Lexicon(column)).strangers(self.samples, self.texts, texts)

    def __getstate__(self) -> dict[str, Any]:
        """The index is not pickled: it would come back writable, and so unlike what the kernels expect."""
        state, ids = {each.name: getattr(self, each.name) for each in fields(self)}, self.samples.ids()
        return state | {
            "samples": (*self.samples.take(ids), ids, self.samples.types),
            "texts": partial(held_texts, ids, self.texts(ids)),
            "thresholds": None,
            "lexicons": {},
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        samples = Samples.from_arrays(*state["samples"])
        vars(self)["samples"] = samples.indexed(self.settings, self.all_weights)


def all_columns(
    scores: Scores, values: np.ndarray, texts: Texts | None, numbers: ArrayLike | None
) -> np.ndarray:
    """The features' `values` [row, column], then the scores, and last the labels if they are `numbers`."""
    scored = scores.extend(values, texts)
    if numbers is None:
        return scored
    return np.column_stack([scored, np.full(len(scored), numbers, np.float64)])


def held_texts(all_ids: np.ndarray, texts: Texts, ids: np.ndarray) -> Texts:
    """With the first two given, a model's `texts`: those of all the samples, whose ids ascend."""
    rows = all_ids.searchsorted(ids).tolist()
    return {column: [each[row] for row in rows] for column, each in texts.items()}
