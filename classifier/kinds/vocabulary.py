"""Texts that are stored once and referred to by code, and the one rule for when two are the same."""

import copy
import re
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, Self

import numpy as np

from classifier.lazy import lazy
from classifier.values import fold, tidy

UNSEEN = -1
# Three zeros are left alone, as 1,000 and 1.000 may be a thousand.
_WHOLE = re.compile(r"(-?(?:0|[1-9][0-9]*+))(?:[.,](?!000$)0++)?")
_NUMPY_FORM = re.compile(r"-?[0-9]\.[0-9]{6,}+e\+0[0-9]")
_TRUTH_VALUES = {"true": "1", "false": "0"}


def whole_number(text: str) -> str:
    """Programs write the code 1 as `1.0`. Empty for a text that is no whole number."""
    if match := _WHOLE.fullmatch(text):
        return match[1]
    return str(int(float(text))) if _NUMPY_FORM.fullmatch(text) and float(text).is_integer() else ""


def comparable(text: str) -> str:
    """The same for all spellings of one label or nominal value, where case is not kept."""
    return whole_number(folded := fold(text)) or _TRUTH_VALUES.get(folded, folded)


class Vocabulary:
    """Texts in the order of their codes, with an empty one at each code that was erased.

    Given `in_use`, only the texts with those codes can be found.
    """

    def __init__(
        self, texts: Iterable[str] = (), in_use: Sequence[int] | None = None, *, keep_case: bool = False
    ):
        self.texts, self.keep_case = list(texts), keep_case
        self.in_use = range(len(self.texts)) if in_use is None else in_use
        # Apart from `_codes`, so that copies can share that.
        self._added: dict[str, int] = {}

    def _exact(self, text: str) -> str:
        return tidy(text) if self.keep_case else fold(text)

    def _loose(self, exact: str) -> str:
        return whole_number(exact) or (exact if self.keep_case else _TRUTH_VALUES.get(exact, exact))

    @lazy
    def _codes(self) -> dict[str, int]:
        """Where both `2` and `2.0` are stored, each keeps its code. Otherwise the lowest code wins."""
        exact = {self._exact(self.texts[code]): code for code in reversed(self.in_use) if self.texts[code]}
        return {self._loose(text): code for text, code in exact.items()} | exact

    def _find(self, key: str) -> int:
        return self._added[key] if key in self._added else self._codes.get(key, UNSEEN)

    def code(self, text: str) -> int:
        found = self._find(exact := self._exact(text))
        return self._find(self._loose(exact)) if found == UNSEEN else found

    def spelling(self, text: str) -> str | None:
        """How the same value is spelled here, if it is here."""
        return None if (code := self.code(text)) == UNSEEN else self.texts[code]

    def add(self, texts: Iterable[str], *, distinct: bool = False) -> list[str]:
        """Gives the new ones, each in its first spelling. `1.0` is spelled `1` unless among such as `1.1`.

        Texts that are `distinct` come from another vocabulary, and stay as they were there.
        """
        known = len(self.texts)
        new = [text for text in dict.fromkeys(texts) if text and self.code(text) == UNSEEN]
        shorten = not distinct and any(whole_number(text) not in ("", text) for text in new)
        shorten = shorten and all(map(whole_number, chain(new, filter(None, self.texts))))
        for text in new:
            same = self.spelling(text)
            if same is None or (distinct and self._exact(same) != self._exact(text)):
                self.append(whole_number(text) if shorten else text)
        return self.texts[known:]

    def append(self, text: str) -> None:
        """Give it the next code. It is found by that only if no lower code has the same text."""
        if text:
            found = self._find(exact := self._exact(text))
            if found == UNSEEN or self._exact(self.texts[found]) != exact:
                self._added[exact] = len(self.texts)
            if self._find(loose := self._loose(exact)) == UNSEEN:
                self._added[loose] = len(self.texts)
        self.texts.append(text)

    def copy(self) -> Self:
        """One that can be added to while others read this one. No text is compared again."""
        other = copy.copy(self)
        other.texts, other._codes, other._added = self.texts.copy(), self._codes, self._added.copy()
        return other

    def export(self, codes: np.ndarray) -> Any:
        """Their texts as an Arrow array, null where a code is negative or NaN."""
        import pyarrow as pa

        return pa.array(self.texts, pa.string()).take(pa.array(codes, mask=~(codes >= 0)).cast(pa.int32()))
