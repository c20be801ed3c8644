"""A kind of two columns, added as the manual says, to hold every door to the same contract."""

import msgspec
import numpy as np

from classifier.errors import BadInput
from classifier.kinds.base import NUMBER, Kind
from classifier.kinds.numeric import parse_number
from classifier.values import number_text, parse_text


class Point(Kind):
    """`3 4` is the point (3, 4)."""

    class Options(msgspec.Struct, forbid_unknown_fields=True):
        separator: str = " "

    types = (NUMBER, NUMBER)
    example = "0 0"

    def parse(self, value):
        if not (text := parse_text(value)):
            return None
        numbers = [parse_number(part) for part in text.split(self.options.separator)]
        if len(numbers) != 2 or None in numbers:
            raise BadInput("a point is two numbers")
        return self.options.separator.join(map(number_text, numbers))

    def encode(self, values):
        return np.array(
            [text.split(self.options.separator) if text else [np.nan] * 2 for text in values], float
        )

    def decode(self, numbers):
        return [
            None if np.isnan(row[0]) else self.options.separator.join(map(number_text, row))
            for row in numbers
        ]
