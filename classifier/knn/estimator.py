"""The engine with scikit-learn's habits, for use from Python."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from classifier.errors import BadInput
from classifier.knn.answers import Answers, classify
from classifier.knn.encoding import Encoder, Labels, share_equal
from classifier.knn.samples import Samples
from classifier.knn.settings import Settings, check_weight
from classifier.values import check_count

_PARAMETERS = ("k", "metric", "scaling", "vote", "balanced", "nominal", "weights")


class NotFitted(BadInput, AttributeError):
    """As in scikit-learn, it is both a ValueError and an AttributeError."""


class KNNClassifier:
    """Exact k-nearest-neighbour classification.

    `nominal` lists the positions of the columns whose values are only equal or not; they may hold
    text. `weights` has one number for each column. NaN and None are blanks.
    """

    def __init__(
        self,
        k: int = 5,
        metric: str = "euclidean",
        scaling: str = "standard",
        vote: str = "uniform",
        balanced: bool = False,
        nominal: Sequence[int] = (),
        weights: Sequence[float] | None = None,
    ):
        self.k = k
        self.metric = metric
        self.scaling = scaling
        self.vote = vote
        self.balanced = balanced
        self.nominal = nominal
        self.weights = weights

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _PARAMETERS}

    def set_params(self, **parameters: Any) -> Self:
        if unknown := parameters.keys() - set(_PARAMETERS):
            raise BadInput(f"{', '.join(sorted(unknown))} is not one of {', '.join(_PARAMETERS)}")
        vars(self).update(parameters)
        return self

    def __getstate__(self) -> dict[str, Any]:
        """The index is not pickled: it would come back writable, and so unlike what the kernels expect."""
        state = dict(vars(self))
        if samples := state.pop("_samples", None):
            state["_rows"] = samples.take(samples.ids())
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if rows := vars(self).pop("_rows", None):
            self._keep(rows[0], rows[1], self._encoder)

    def __repr__(self) -> str:
        return f"KNNClassifier({', '.join(f'{name}={value!r}' for name, value in self.get_params().items())})"

    def __sklearn_tags__(self) -> Any:
        """Only scikit-learn calls this, so only then is it imported."""
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            "classifier",
            TargetTags(required=True),
            classifier_tags=ClassifierTags(),
            input_tags=InputTags(allow_nan=True),
        )

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Keep a copy of the samples X[n, d] and their labels y[n], and index them."""
        encoder, values = Encoder.learn(X, self.nominal)
        labels = Labels.learn(y, len(values))
        self._keep(values, labels.codes, encoder)
        self._label_kind, self._label_rank = labels.kind, labels.rank
        self.classes_, self.n_features_in_ = labels.classes, values.shape[1]
        return self

    def _keep(self, values: np.ndarray, labels: np.ndarray, encoder: Encoder) -> None:
        samples = Samples.from_arrays(values, labels, np.arange(len(values)), encoder.nominal)
        self._samples = samples.indexed(self._settings(), self._weights(values.shape[1]))
        self._encoder = encoder

    def predict(self, X: ArrayLike) -> np.ndarray:
        labels = self._classify(X, show=0).labels
        return self.classes_[labels]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Each label's share of the vote: [item, label], in the order of `classes_`."""
        return self._classify(X, show=0).shares(len(self.classes_))

    def kneighbors(
        self, X: ArrayLike | None = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Distances and rows [item, neighbour], by distance and then row. With no X, each sample's others."""
        most = len(self._fitted()) - (X is None)
        wanted = min(self._settings().k, most) if n_neighbors is None else n_neighbors
        count = check_count("n_neighbors", wanted, min(1, most), most)
        rows, distances = self._classify(X, show=count).nearest()
        return (distances, rows) if return_distance else rows

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """The share of the items that get the label in y."""
        return share_equal(self.predict(X), y, self._label_kind)

    def _settings(self) -> Settings:
        return Settings(self.k, self.metric, self.scaling, self.vote, self.balanced)

    def _weights(self, width: int) -> np.ndarray:
        if self.weights is None:
            return np.ones(width)
        if np.shape(self.weights) != (width,):
            raise BadInput(f"weights needs one number for each of the {width} columns", field="weights")
        return np.array([check_weight(weight) for weight in self.weights])

    def _fitted(self) -> Samples:
        if not hasattr(self, "_samples"):
            raise NotFitted("This KNNClassifier has no samples yet: call fit(X, y) first.")
        return self._samples

    def _classify(self, X: ArrayLike | None, show: int) -> Answers:
        samples = self._fitted()
        own = samples.ids() if X is None else None
        items = samples.take(samples.ids())[0] if X is None else self._encoder.encode(X)
        weights = self._weights(self.n_features_in_)
        answers = classify(
            samples, items, self._settings(), weights, self._label_rank, show=show, leave_out=own
        )
        if answers.labels.min(initial=0) < 0:
            raise BadInput(
                f"Row {answers.labels.argmin()} of X gives no value for any feature of positive weight."
            )
        return answers
