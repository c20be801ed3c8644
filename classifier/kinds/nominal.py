"""Values that are only equal or not, such as colours."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from classifier.kinds.base import CODE, Kind, Value
from classifier.values import BLANK_TEXTS, parse_text


def parse_nominal(value: object) -> str | None:
    """A label or nominal value, or None for a blank."""
    text = parse_text(value)
    return None if text in BLANK_TEXTS else text


class Nominal(Kind):
    class Options(Kind.Options, omit_defaults=True):
        keep_case: bool = False

    types = (CODE,)
    coded = True
    example = "a"
    parse = staticmethod(parse_nominal)

    def encode(self, values: Sequence[str | None]) -> list[float]:
        codes = {text: np.nan if text is None else self.vocabulary.code(text) for text in set(values)}
        return list(map(codes.__getitem__, values))

    def decode(self, numbers: np.ndarray) -> list[Value]:
        return [self.vocabulary.texts[int(code)] if code >= 0 else None for code in numbers[:, 0].tolist()]

    def export(self, numbers: np.ndarray) -> Any:
        return self.vocabulary.export(numbers[:, 0])
