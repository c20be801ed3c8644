"""Weka's ARFF."""

import csv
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
_QUOTED = r"""'(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?"""
_UP_TO_COMMENT = re.compile(rf"""(?:[^%'"]++|{_QUOTED})*+""")
_VALUE = re.compile(rf"""{_QUOTED}|[^\s,]++""")
_WEIGHT = re.compile(r"[,\s]\{ ?[\d.]++ ?\}$")


def is_arff(utf8: bytes) -> bool:
    return bool(_START.match(utf8))


class _Lines:
    """The file's lines, counted, in the strict form that the library reads.

    Numbers and dates are declared as text, because it cuts the fraction off an `integer`, knows no dates,
    and cannot go on past a bad cell.
    """

    def __init__(self, utf8: bytes) -> None:
        self.source = io.TextIOWrapper(io.BytesIO(utf8), encoding="utf-8")
        self.number = 0
        self.text = ""
        self.weighted = False
        self.kinds: list[ColumnRole | None] = []

    def __iter__(self) -> Iterator[str]:
        for self.number, line in enumerate(self.source, 1):  # noqa: B020
            self.text = next(_UP_TO_COMMENT.finditer(line))[0].strip()
            if not self.text.startswith("@"):
                yield self._row()
            elif self.text[:10].lower() != "@attribute":
                yield " ".join(self.text.split(None, 1))
            elif typed := _TYPED.fullmatch(self.text):
                self.kinds.append(ColumnRole.DATE if typed[2].lower() == "date" else ColumnRole.NUMERIC)
                yield " ".join([*typed[1].split(None, 1), "string"])
            else:
                self.kinds.append(ColumnRole.NOMINAL if "{" in self.text else None)
                yield " ".join(re.sub(r"(?<=\S)\{", " {", self.text, count=1).strip().split(None, 1))

    def _row(self) -> str:
        """Without its weight, and with commas where Weka also accepts tabs and spaces."""
        if self.text.endswith("}") and (weight := _WEIGHT.search(self.text)):
            self.text, self.weighted = self.text[: weight.start()].rstrip().removesuffix(","), True
        if not self.text.startswith("{") and len(self.text.split(None, 1)) > 1:
            values = _VALUE.findall(self.text)
            if len(values) == len(self.kinds) or "," not in self.text:
                self.text = ",".join(values)
        return self.text


def read_arff(utf8: bytes, limits: Limits) -> Grid:
    lines = _Lines(utf8)
    try:
        content = arff.load(iter(lines), return_type=arff.DENSE_GEN)
        names = [name for name, _ in content["attributes"]]
        rows = ((lines.number, ["?" if cell is None else cell for cell in row]) for row in content["data"])
        grid = join_blocks(blocks_of(rows, len(names)), len(names), limits)
    except (arff.ArffException, csv.Error, IndexError, ValueError, ZeroDivisionError) as error:
        raise BadInput(f"Line {lines.number} of this ARFF file {_fault(error, lines)}.") from None
    if lines.weighted:
        grid.messages.append("The rows' weights were left out: every sample counts the same.")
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
