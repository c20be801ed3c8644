"""The kind of label that is a number, such as a price."""

from typing import Any

from classifier.errors import BadInput
from classifier.kinds.category import CategoryLabels
from classifier.kinds.numeric import Numeric, parse_number

# The text of the one label that all samples share. Each has its own number beside that.
SHARED_LABEL = "(number)"


class NumberLabels(CategoryLabels):
    """To the engine, every sample has label code 0, and its number is its last column."""

    numbers = Numeric({})

    def __init__(self, *_: Any, **__: Any):
        super().__init__([SHARED_LABEL])

    @staticmethod
    def parse(given: object) -> float:
        if (number := parse_number(given)) is None:
            raise BadInput("a sample needs a label")
        return number
