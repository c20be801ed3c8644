"""The engine: arrays in, answers out. It knows nothing of Django."""

from typing import Any

__all__ = ["KNNClassifier"]


def __getattr__(name: str) -> Any:
    # Importing numba takes a third of a second, which code that only needs the settings should not pay.
    if name == "KNNClassifier":
        from classifier.knn.estimator import KNNClassifier

        return KNNClassifier
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
