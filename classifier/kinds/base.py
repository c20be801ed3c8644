"""What every kind of feature provides."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from types import NoneType
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from classifier.kinds.distinct import distinct_cells, parse_each
from classifier.kinds.vocabulary import Vocabulary

Value = float | str | list[float] | None
# The texts of n rows, by the first column of their feature. None is a blank.
Texts = dict[int, list[str | None]]
# The option `shares` of a kind with several parts: each part's weight, as a share of the feature's.
Shares = tuple[Annotated[float, msgspec.Meta(ge=0, le=1)], ...] | None

# What an engine column is. A block is never scaled, is blank as a whole, and gives one gap.
NUMBER, CODE, BLOCK_START, BLOCK_REST = range(4)


def block(width: int) -> tuple[int, ...]:
    return (BLOCK_START, *[BLOCK_REST] * (width - 1))


class Cells(NamedTuple):
    """A whole column of one feature. A bad cell is blank, and has its message in `problems`, by row."""

    stored: np.ndarray  # [row, stored_width]
    problems: dict[int, str]
    texts: list[str | None] | None = None  # for a kind that is `textual`


class Kind(ABC):
    """One feature's values. A value is stored as `stored_width` numbers, and measured as `width` others.

    All are NaN for a blank.
    """

    class Options(msgspec.Struct, forbid_unknown_fields=True):
        """What may be chosen for each feature of this kind, and is stored with it."""

    types: tuple[int, ...] = (NUMBER,)  # [column]
    # Whether its first number is a code into the vocabulary, which the engine compares only for equality.
    coded = False
    # Whether its values are kept as texts beside the numbers. The scores fill in its columns.
    textual = False
    # The options that a stored feature may change, as they leave its stored values as they are.
    changeable: tuple[str, ...] = ("keep_case", "shares")
    example: Value = None

    def __init__(self, options: Mapping[str, object], vocabulary: Vocabulary | None = None):
        self.options: Any = msgspec.convert(options, self.Options)
        self.vocabulary = vocabulary or Vocabulary()
        if (shares := getattr(self.options, "shares", None)) and len(shares) != self.parts[-1] + 1:
            raise msgspec.ValidationError(f"shares must be {self.parts[-1] + 1} numbers")

    @property
    def stored_options(self) -> dict[str, Any]:
        return msgspec.json.decode(msgspec.json.encode(self.options))

    @property
    def settled(self) -> bool:
        """False while an option waits for the first value, in `options_for`."""
        return True

    @property
    def width(self) -> int:
        return len(self.types)

    @property
    def stored_width(self) -> int:
        return self.width

    @property
    def parts(self) -> tuple[int, ...]:
        """[column], ascending from 0. Tuning weighs each part apart. Several need the option `shares`."""
        return (0,) * self.width

    @property
    def shares(self) -> tuple[float, ...]:
        """[part]. Until they are tuned, only the first part counts."""
        return getattr(self.options, "shares", None) or (1.0, *[0.0] * self.parts[-1])

    @abstractmethod
    def parse(self, value: object) -> Value:
        """A JSON value, a form's field or a file's cell. None for a blank; raises BadInput."""

    def parse_all(self, values: Sequence[Any]) -> Sequence[Value]:
        """`parse` for each of many JSON values. Only texts are parsed once for all, since 1 equals True."""
        if not set(map(type, values)) <= {str, NoneType}:
            return list(map(self.parse, values))
        parsed = {text: self.parse(text) for text in set(values)}
        return list(map(parsed.__getitem__, values))

    def options_for(self, values: Any) -> dict[str, Any]:
        """The options that were left open and that these values settle, from a list or an Arrow array."""
        return {}

    @abstractmethod
    def encode(self, values: Sequence[Any]) -> ArrayLike:
        """n parsed values as they are stored: [n, stored_width]."""

    @abstractmethod
    def decode(self, numbers: np.ndarray) -> list[Value]:
        """The reverse of `encode`."""

    def measure(self, numbers: np.ndarray) -> np.ndarray:
        """Stored numbers [n, stored_width] as the engine's columns [n, width]."""
        return numbers

    def read(self, column: Any) -> Cells:
        """`parse` and `encode` for a whole Arrow array."""
        values, at, problems = self.parse_distinct(column)
        stored = np.asarray(self.encode(values), np.float64).reshape(len(values), self.stored_width)
        return Cells(stored.take(at, axis=0), problems)

    def parse_distinct(self, column: Any) -> tuple[list[Any], np.ndarray, dict[int, str]]:
        """An Arrow array's parsed values, each row's index into them, and the bad rows' messages."""
        given, at = distinct_cells(column)
        values, problems = parse_each(given, at, self._parse_cell)
        return values, at, problems

    def _parse_cell(self, cell: object) -> Value:
        return None if cell != cell else self.parse(cell)  # NaN is a blank in a table.

    def export(self, numbers: np.ndarray) -> Any:
        """Stored numbers as an Arrow array, which `read` reads back."""
        import pyarrow as pa

        return pa.array(self.decode(numbers), pa.string())
