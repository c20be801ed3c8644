"""Lists of numbers of one length, such as embeddings, which are compared by their angle."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from classifier.errors import BadInput
from classifier.kinds.base import Cells, Kind, Value, block
from classifier.kinds.numeric import are_plain_numbers, is_numeric, parse_number
from classifier.lazy import lazy
from classifier.values import BLANK_TEXTS, MAX_MAGNITUDE, counted, quote

MAX_LENGTH = 16_384
# NumPy prints its arrays with spaces alone.
_SEPARATOR = re.compile(r"\s*+,\s*+|\s++")
_NUMBERS_AT_ONCE = 1_000_000


class Vector(Kind):
    """Stored as given. Until it has a `length`, it parses a vector of any length and stores none."""

    class Options(Kind.Options, omit_defaults=True):
        length: Annotated[int, Meta(ge=1, le=MAX_LENGTH)] | None = None

    @lazy
    def types(self) -> tuple[int, ...]:
        return block(self.options.length or 1)

    @property
    def example(self) -> Value:  # type: ignore[override]
        return [1.0] * self.width

    @property
    def settled(self) -> bool:
        return self.options.length is not None

    def parse(self, value: object) -> list[float] | None:
        if value is None or (isinstance(value, str) and value.strip() in BLANK_TEXTS):
            return None
        cells = _split(value) if isinstance(value, str) else value
        if not isinstance(cells, list | tuple) or not cells:
            raise BadInput(f"{quote(value)} is not a vector: write a list of numbers, such as [0.1, 0.2]")
        if len(cells) > MAX_LENGTH:
            raise BadInput(f"a vector holds at most {MAX_LENGTH:,} numbers")
        if self.options.length not in (None, len(cells)):
            raise BadInput(f"this vector has {counted(len(cells), 'number')}, but needs {self.width:,}")
        numbers = list(map(float if are_plain_numbers(cells) else _parse_element, cells))
        if not any(numbers):
            raise BadInput("this vector is all zeros, so it has no direction")
        return numbers

    def options_for(self, values: Any) -> dict[str, Any]:
        if not self.settled:
            for value in values:
                with suppress(BadInput):
                    if vector := self.parse(value.as_py() if hasattr(value, "as_py") else value):
                        return {"length": len(vector)}
        return {}

    def encode(self, values: Sequence[list[float] | None]) -> np.ndarray:
        numbers = np.full((len(values), self.width), np.nan)
        for row, vector in enumerate(values):
            if vector and self.settled:
                numbers[row] = vector
        return numbers

    def decode(self, numbers: np.ndarray) -> list[Value]:
        return [None if np.isnan(row[0]) else row.tolist() for row in numbers]

    def measure(self, numbers: np.ndarray) -> np.ndarray:
        """Of length √½, so that right angles are 1 apart. Dividing first keeps the squares in range."""
        scaled = np.divide(numbers, np.abs(numbers).max(axis=1, keepdims=True), order="C")
        scaled /= np.sqrt(2 * np.square(scaled).sum(axis=1, keepdims=True))
        return scaled

    def read(self, column: Any) -> Cells:
        """Arrow reads the cells that are plainly right, and `parse` is left with the others."""
        stored, problems = np.full((len(column), self.width), np.nan), dict[int, str]()
        step = max(1, _NUMBERS_AT_ONCE // self.width)
        for start in range(0, len(column), step):
            part, numbers = column.slice(start, step), stored[start : start + step]
            if self.settled:
                _read_plain(part, numbers)
            largest = np.abs(numbers).max(axis=1)
            rest = np.flatnonzero(~((largest > 0) & (largest <= MAX_MAGNITUDE)))
            numbers[rest], found, _ = super().read(part.take(rest))
            problems.update({start + int(rest[row]): message for row, message in found.items()})
        return Cells(stored, problems)

    def export(self, numbers: np.ndarray) -> Any:
        import pyarrow as pa

        filled = ~np.isnan(numbers[:, 0])
        offsets = pa.array(np.concatenate([[0], filled.cumsum()]) * self.width, pa.int32())
        return pa.ListArray.from_arrays(offsets, numbers[filled].ravel(), mask=pa.array(~filled))


def _split(text: str) -> list[str]:
    text = text.strip()
    if text[0] + text[-1] in ("[]", "()", "{}"):
        text = text[1:-1].strip()
    return _SEPARATOR.split(text, maxsplit=MAX_LENGTH) if text else []


def _parse_element(cell: object) -> float:
    if (number := parse_number(cell)) is None:
        raise BadInput("a vector cannot have a blank among its numbers")
    return number


def _read_plain(column: Any, numbers: np.ndarray) -> None:
    """Fill the rows of `numbers` whose cell is a list of the right length, or a text such as `[1, 2]`."""
    import pyarrow as pa
    import pyarrow.compute as pc

    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        texts = pa.types.is_string(column.type) or pa.types.is_large_string(column.type)
        if texts:
            bracketed = pc.and_(pc.starts_with(column, "["), pc.ends_with(column, "]"))
            column = pc.split_pattern(
                pc.if_else(bracketed, pc.utf8_slice_codeunits(column, 1, -1), None), ","
            )
        fits = pc.equal(pc.list_value_length(column), numbers.shape[1]).fill_null(False)
        cells = pc.list_flatten(column.filter(fits))
        if texts or is_numeric(cells.type):
            read = (pc.ascii_trim_whitespace(cells) if texts else cells).cast(pa.float64(), safe=False)
            numbers[np.asarray(fits)] = read.to_numpy(zero_copy_only=False).reshape(-1, numbers.shape[1])
