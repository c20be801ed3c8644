"""The kind of label that is one of a set of texts."""

from bisect import bisect
from typing import Self

import numpy as np

from classifier.errors import BadInput
from classifier.kinds.nominal import parse_nominal
from classifier.kinds.vocabulary import Vocabulary
from classifier.lazy import lazy
from classifier.values import fold


class CategoryLabels(Vocabulary):
    encode = Vocabulary.code

    @staticmethod
    def parse(given: object) -> str | float:
        if (label := parse_nominal(given)) is None:
            raise BadInput("a sample needs a label")
        return label

    @lazy
    def rank(self) -> np.ndarray:
        """By code: each label's place in the order of folded texts, which settles the last tie."""
        order = sorted(self.in_use, key=self._sort_key)
        rank = np.full(len(self.texts), len(order), np.int32)
        rank[order] = np.arange(len(order))
        return rank

    def _sort_key(self, code: int) -> tuple[str, str]:
        return fold(self.texts[code]), self.texts[code]

    def extended(self, text: str) -> Self:
        """With one more label in use, at the next code. The others are not folded and sorted again."""
        other, code = self.copy(), len(self.texts)
        other.append(text)
        order = np.argsort(self.rank)[: len(self.in_use)]
        place = bisect(order, other._sort_key(code), key=other._sort_key)
        other.in_use = [*self.in_use, code]
        other.rank = np.append(self.rank + (self.rank >= place), np.int32(place))
        return other
