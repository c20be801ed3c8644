"""The engine: arrays in, answers out. It knows nothing of Django."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from classifier.estimators.knn_classifier import KNNClassifier
    from classifier.estimators.knn_regressor import KNNRegressor

__all__ = ["KNNClassifier", "KNNRegressor"]
_MODULES = {"KNNClassifier": "knn_classifier", "KNNRegressor": "knn_regressor"}


def __getattr__(name: str) -> Any:
    # Importing numba takes a third of a second, which code that only needs the settings should not pay.
    if name in _MODULES:
        return getattr(import_module(f"classifier.estimators.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
