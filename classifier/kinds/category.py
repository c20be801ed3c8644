"""The kind of label that is one of a set of texts."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from classifier.errors import BadInput
from classifier.kinds.nominal import parse_nominal
from classifier.kinds.vocabulary import UNSEEN, Vocabulary
from classifier.values import fold


class CategoryLabels:
    """`texts` are by code. Only those whose codes are `in_use` have samples, and so can be found."""

    def __init__(self, texts: Sequence[str], in_use: Sequence[int]):
        self.texts, self._in_use = texts, in_use

    @staticmethod
    def parse(given: object) -> str:
        if (label := parse_nominal(given)) is None:
            raise BadInput("a sample needs a label")
        return label

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self.texts[code] for code in self._in_use)

    def encode(self, text: str) -> int:
        place = self._vocabulary.code(text)
        return UNSEEN if place == UNSEEN else self._in_use[place]

    def export(self, codes: np.ndarray) -> object:
        """As an Arrow array, null for a negative code. Those in use must ascend."""
        return self._vocabulary.export(np.where(codes < 0, UNSEEN, np.searchsorted(self._in_use, codes)))

    @cached_property
    def rank(self) -> np.ndarray:
        """By code: each label's place in the order of folded texts, which settles the last tie."""
        order = sorted(range(len(self.texts)), key=lambda code: fold(self.texts[code]))
        return np.argsort(order).astype(np.int32)
