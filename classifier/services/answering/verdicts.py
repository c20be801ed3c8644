from typing import Any

from classifier.knn.reading import verdicts
from classifier.knn.reading.verdicts import NO_VALUES
from classifier.services.answering.models import model_of

__all__ = ["NO_VALUES", "Verdicts"]


class Verdicts(verdicts.Verdicts):
    def __init__(self, snapshot: Any, settings: Any, items: Any, *, evaluation_stamp: str, **options: Any):
        super().__init__(model_of(snapshot, evaluation_stamp), items, settings=settings, **options)
