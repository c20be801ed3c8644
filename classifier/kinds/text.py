"""Free text in any language, which is kept as written and measured by its n-grams."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from classifier.kinds.base import Cells, Kind, Value, block
from classifier.values import BLANK_TEXTS, MAX_EXTRA_TEXT, parse_text

TEXT_WIDTH = 512


class Text(Kind):
    """Its one stored number is always blank, and only holds its place among the slots."""

    types = block(TEXT_WIDTH)
    stored_width = 1
    textual = True
    example = "some words"

    def parse(self, value: object) -> str | None:
        if isinstance(value, str):  # Browsers send every line break as CR LF.
            value = value.replace("\r\n", "\n").replace("\r", "\n")
        text = parse_text(value, limit=MAX_EXTRA_TEXT)
        return None if text in BLANK_TEXTS else text

    def encode(self, values: Sequence[str | None]) -> np.ndarray:
        return np.full((len(values), 1), np.nan)

    def decode(self, numbers: np.ndarray) -> list[Value]:
        return [None] * len(numbers)

    def measure(self, numbers: np.ndarray) -> np.ndarray:
        return np.broadcast_to(np.nan, (len(numbers), self.width))

    def read(self, column: Any) -> Cells:
        values, at, problems = self.parse_distinct(column)
        texts = [values[index] for index in at.tolist()]
        return Cells(self.encode(texts), problems, texts)
