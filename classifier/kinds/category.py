"""The kind of label that is one of a set of texts."""

from functools import cached_property

import numpy as np

from classifier.errors import BadInput
from classifier.kinds.nominal import parse_nominal
from classifier.kinds.vocabulary import Vocabulary
from classifier.values import fold


class CategoryLabels(Vocabulary):
    encode = Vocabulary.code

    @staticmethod
    def parse(given: object) -> str | float:
        if (label := parse_nominal(given)) is None:
            raise BadInput("a sample needs a label")
        return label

    @cached_property
    def rank(self) -> np.ndarray:
        """By code: each label's place in the order of folded texts, which settles the last tie."""
        order = sorted(self.in_use, key=lambda code: (fold(self.texts[code]), self.texts[code]))
        rank = np.full(len(self.texts), len(order), np.int32)
        rank[order] = np.arange(len(order))
        return rank
