"""Predicting a number."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from classifier.estimators.base import Estimator, Same, Where
from classifier.estimators.fitted import Target
from classifier.estimators.targets import label_numbers, name_of
from classifier.kinds.number_label import NumberLabels
from classifier.knn.model import Model


class KNNRegressor(Estimator):
    """The average of the nearest samples' numbers. Once tuned, each is first adjusted for how it differs.

    The parameters are those of `KNNClassifier`.
    """

    _predicts_number = True

    def __init__(
        self,
        k: int = 5,
        metric: str = "euclidean",
        scaling: str = "standard",
        vote: str = "uniform",
        *,
        nominal: Sequence[int | str] = (),
        weights: Sequence[float] | Mapping[Any, float] | None = None,
        kinds: Mapping[Any, Any] | None = None,
        tune: bool = False,
    ):
        self.k = k
        self.metric = metric
        self.scaling = scaling
        self.vote = vote
        self.nominal = nominal
        self.weights = weights
        self.kinds = kinds
        self.tune = tune

    def __sklearn_tags__(self) -> Any:
        """Only scikit-learn calls this, so only then is it imported."""
        from sklearn.utils import InputTags, RegressorTags, Tags, TargetTags

        inputs, target = InputTags(allow_nan=True), TargetTags(required=True)
        return Tags("regressor", target, regressor_tags=RegressorTags(), input_tags=inputs)

    def _target(self, y: Any, count: int) -> tuple[Target, dict[str, Any]]:
        return Target(NumberLabels(), np.zeros(count, np.int32), label_numbers(y, count), name_of(y)), {}

    def _loaded(self, model: Model) -> dict[str, Any]:
        return {}

    def predict(self, X: Any, *, where: Where = None, same: Same = None) -> np.ndarray:
        return self._verdicts(X, where, same).values

    def predict_interval(self, X: Any) -> np.ndarray:
        """[item, (low, high)], which holds the true number for 95% of items. NaN if that is unknown."""
        verdicts = self._verdicts(X, None, None, calibrated=True)
        return np.full((len(verdicts.items), 2), np.nan) if verdicts.intervals is None else verdicts.intervals

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R²: 1 if every number is right, and 0 if the predictions are no better than the mean of y."""
        predicted = self.predict(X)
        truth = label_numbers(y, len(predicted))
        error = np.average((truth - predicted) ** 2, weights=sample_weight)
        spread = np.average((truth - np.average(truth, weights=sample_weight)) ** 2, weights=sample_weight)
        return float(1 - error / spread) if spread else float(error == 0)
