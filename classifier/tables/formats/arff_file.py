"""Weka's ARFF."""

import io
import re
from collections.abc import Iterator

import arff

from classifier.errors import BadInput
from classifier.limits import Limits
from classifier.tables.formats.grid import Grid, blocks_of, join_blocks
from classifier.tables.options import ColumnRole
from classifier.values import quote

_START = re.compile(rb"(?:\s|%[^\r\n]*+)*+@relation\b", re.IGNORECASE)
_TYPED = re.compile(
    r"""(\s*@attribute\s+(?:'.*?'|".*?"|\S+))\s+(numeric|real|integer|date)\b.*""", re.IGNORECASE | re.DOTALL
)


def is_arff(utf8: bytes) -> bool:
    return bool(_START.match(utf8))


class _Lines:
    """The file's lines, counted. Numbers and dates are declared as text on the way, because the
    library cuts the fraction off an `integer`, knows no dates, and cannot go on past a bad cell."""

    def __init__(self, utf8: bytes) -> None:
        self.source = io.TextIOWrapper(io.BytesIO(utf8), encoding="utf-8")
        self.number = 0
        self.text = ""
        self.kinds: list[ColumnRole | None] = []

    def __iter__(self) -> Iterator[str]:
        for self.number, self.text in enumerate(self.source, 1):  # noqa: B020
            if self.text.lstrip()[:10].lower() != "@attribute":
                yield self.text.strip()
            elif typed := _TYPED.fullmatch(self.text):
                self.kinds.append(ColumnRole.EXTRA if typed[2].lower() == "date" else ColumnRole.NUMERIC)
                yield " ".join([*typed[1].split(None, 1), "string"])
            else:
                self.kinds.append(ColumnRole.NOMINAL if "{" in self.text else None)
                yield " ".join(re.sub(r"(?<=\S)\{", " {", self.text, count=1).strip().split(None, 1))


def read_arff(utf8: bytes, limits: Limits) -> Grid:
    lines = _Lines(utf8)
    try:
        content = arff.load(iter(lines), return_type=arff.DENSE_GEN)
        names = [name for name, _ in content["attributes"]]
        rows = ((lines.number, ["?" if cell is None else cell for cell in row]) for row in content["data"])
        grid = join_blocks(blocks_of(rows, len(names)), len(names), limits)
    except (arff.ArffException, IndexError, ZeroDivisionError) as error:
        raise BadInput(f"Line {lines.number} of this ARFF file {_fault(error, lines)}.") from None
    grid.names = names
    grid.kinds = {at: kind for at, kind in enumerate(lines.kinds) if kind}
    grid.marks = dict.fromkeys(range(len(names)), ".")
    return grid


def _fault(error: Exception, lines: _Lines) -> str:
    text = lines.text.strip()
    if isinstance(error, arff.BadDataFormat):
        return f"has {text.count(',') + 1} values, but the header declares {len(lines.kinds)} attributes"
    if isinstance(error, arff.BadNominalValue):
        return f"has a value that its attribute does not declare: {quote(text)}"
    return f"breaks the format: {quote(text)}"
