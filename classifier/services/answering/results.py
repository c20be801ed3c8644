"""What the API gives in place of an answer."""

from msgspec import Struct

from classifier.errors import Error


class Failure(Struct):
    error: Error
