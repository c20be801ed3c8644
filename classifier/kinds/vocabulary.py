"""Texts that are stored once and referred to by code, and the one rule for when two are the same."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from classifier.values import fold

UNSEEN = -1
# Three zeros are left alone, as 1,000 and 1.000 may be a thousand.
_WHOLE = re.compile(r"(-?(?:0|[1-9][0-9]*+))(?:[.,](?!000$)0++)?")
_NUMPY_FORM = re.compile(r"-?[0-9]\.[0-9]{6,}+e\+0[0-9]")


def _whole(text: str) -> str:
    """Programs write the code 1 as `1.0`. Empty for a text that is no whole number."""
    if match := _WHOLE.fullmatch(text):
        return match[1]
    return str(int(float(text))) if _NUMPY_FORM.fullmatch(text) and float(text).is_integer() else ""


def comparable(text: str) -> str:
    """The same for all spellings of one label or nominal value."""
    return _whole(folded := fold(text)) or folded


class Vocabulary:
    """Texts in the order of their codes. Given `in_use`, only the texts with those codes can be found."""

    def __init__(self, texts: Iterable[str] = (), in_use: Sequence[int] | None = None):
        self.texts, self._in_use = list(texts), in_use

    @cached_property
    def _codes(self) -> dict[str, int]:
        in_use = range(len(self.texts)) if self._in_use is None else self._in_use
        # Where both `2` and `2.0` are stored, each keeps its own code.
        exact = {fold(self.texts[code]): code for code in in_use}
        return {_whole(text) or text: code for text, code in exact.items()} | exact

    def code(self, text: str) -> int:
        found = self._codes.get(folded := fold(text))
        return self._codes.get(_whole(folded) or folded, UNSEEN) if found is None else found

    def add(self, texts: Iterable[str]) -> list[str]:
        """Gives the new ones, each in its first spelling. `1.0` is spelled `1` unless among such as `1.1`."""
        new, known = [text for text in dict.fromkeys(texts) if self.code(text) == UNSEEN], len(self.texts)
        all_whole = new and all(map(_whole, chain(new, self.texts)))
        for text in new:
            if self._codes.setdefault(comparable(text), len(self.texts)) == len(self.texts):
                self.texts.append(_whole(text) if all_whole else text)
        return self.texts[known:]

    def export(self, codes: np.ndarray) -> Any:
        """Their texts as an Arrow array, null where a code is negative or NaN."""
        import pyarrow as pa

        return pa.array(self.texts, pa.string()).take(pa.array(codes, mask=~(codes >= 0)).cast(pa.int32()))
