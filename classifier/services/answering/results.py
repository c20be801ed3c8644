"""What the API answers with."""

from msgspec import Struct

from classifier.errors import Error
from classifier.knn.reading.results import Answer, Note

__all__ = ["Answer", "Failure", "Note"]


class Failure(Struct):
    error: Error
