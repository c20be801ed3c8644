"""Predicting a label."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from classifier.estimators.base import Estimator, Same, Where
from classifier.estimators.fitted import Target
from classifier.estimators.targets import class_order, label_codes, learn_labels, name_of
from classifier.kinds.category import CategoryLabels
from classifier.knn.model import Model


class KNNClassifier(Estimator):
    """Exact k-nearest-neighbour classification of the rows of an array or of a table.

    `kinds` says what a column holds where its type does not; `nominal` lists those whose values are only
    equal or not. `weights` has a number for each column, or is a dict. With `tune`, the settings and
    weights are chosen as the site chooses them, for balanced accuracy if `balanced`.
    """

    _predicts_number = False
    classes_: np.ndarray
    _class_places: np.ndarray  # [label code]: its place in `classes_`

    def __init__(
        self,
        k: int = 5,
        metric: str = "euclidean",
        scaling: str = "standard",
        vote: str = "uniform",
        balanced: bool = False,
        nominal: Sequence[int | str] = (),
        weights: Sequence[float] | Mapping[Any, float] | None = None,
        *,
        kinds: Mapping[Any, Any] | None = None,
        tune: bool = False,
    ):
        self.k = k
        self.metric = metric
        self.scaling = scaling
        self.vote = vote
        self.balanced = balanced
        self.nominal = nominal
        self.weights = weights
        self.kinds = kinds
        self.tune = tune

    def __sklearn_tags__(self) -> Any:
        """Only scikit-learn calls this, so only then is it imported."""
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        inputs, target = InputTags(allow_nan=True), TargetTags(required=True)
        return Tags("classifier", target, classifier_tags=ClassifierTags(), input_tags=inputs)

    def _target(self, y: Any, count: int) -> tuple[Target, dict[str, Any]]:
        labels = learn_labels(y, count)
        return Target(labels.kind, labels.codes, name=name_of(y)), _classes(labels.given, labels.kind)

    def _loaded(self, model: Model) -> dict[str, Any]:
        return _classes(np.array(model.label_kind.texts, object), model.label_kind)

    def predict(self, X: Any, *, where: Where = None, same: Same = None) -> np.ndarray:
        codes = self._verdicts(X, where, same).answers.labels
        return self.classes_.take(self._class_places.take(codes))

    def predict_proba(self, X: Any, *, where: Where = None, same: Same = None) -> np.ndarray:
        """Each label's share of the vote: [item, label], in the order of `classes_`."""
        return self._verdicts(X, where, same).answers.shares(self._class_places)

    def predict_plausible(self, X: Any) -> list[list[Any] | None]:
        """For each item, the labels that cannot be ruled out, the winner first. None if that is unknown."""
        verdicts = self._verdicts(X, None, None, calibrated=True)
        classes = self.classes_[self._class_places].tolist()
        by_text = dict(zip(verdicts.model.label_kind.texts, classes, strict=True))
        sets, which = verdicts.plausible_sets()
        return [sets[at] and [by_text[text] for text in sets[at] or ()] for at in which.tolist()]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the items that get the label in y."""
        verdicts = self._verdicts(X, None, None)
        codes = verdicts.answers.labels
        right = codes == label_codes(y, len(codes), verdicts.model.label_kind)
        return float(np.average(right, weights=sample_weight))


def _classes(by_code: np.ndarray, kind: CategoryLabels) -> dict[str, Any]:
    order = class_order(by_code, kind)
    return {"classes_": by_code[order], "_class_places": np.argsort(order)}
