"""What every kind of feature provides."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from classifier.kinds.vocabulary import Vocabulary

Value = float | str | None


class Kind(ABC):
    """One feature's values. A value is stored, and measured, as `width` numbers; all are NaN for a blank."""

    class Options(msgspec.Struct, forbid_unknown_fields=True):
        """What may be chosen for each feature of this kind, and is stored with it."""

    width = 1
    # Whether its first number is a code into the vocabulary, which the engine compares only for equality.
    coded = False
    example: Value = None

    def __init__(self, options: Mapping[str, object], vocabulary: Vocabulary | None = None):
        self.options: Any = msgspec.convert(options, self.Options)
        self.vocabulary = vocabulary or Vocabulary()

    @abstractmethod
    def parse(self, value: object) -> Value:
        """A JSON value, a form's field or a file's cell. None for a blank; raises BadInput."""

    @abstractmethod
    def encode(self, values: Sequence[Any]) -> ArrayLike:
        """n parsed values as numbers [n, width]."""

    @abstractmethod
    def decode(self, numbers: np.ndarray) -> list[Value]:
        """The reverse of `encode`."""

    def export(self, numbers: np.ndarray) -> Any:
        """As an Arrow array of texts or floats, which `parse` reads back."""
        import pyarrow as pa  # Slow to load, and only files need it.

        return pa.array(self.decode(numbers), pa.string())
