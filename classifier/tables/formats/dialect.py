"""How a text file separates and quotes its cells, judged from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from clevercsv.detect_pattern import pattern_score
from clevercsv.detect_type import type_score
from clevercsv.dialect import SimpleDialect

from classifier.errors import BadInput
from classifier.tables.formats.grid import Row
from classifier.tables.options import DELIMITERS
from classifier.values import quote

# CleverCSV takes about a millisecond for every 300 characters.
SCORED_CHARACTERS = 20_000
_END = "\x00end"
# These start with a plain character and only then look behind it, which makes searching ten times as fast.
_QUOTED = re.compile(r'"(?<![^\s,;|]")(?:[^"]++|"")*+"(?![^\s,;|])')
_UNCLOSED = re.compile(r'"(?<![^\s,;|]")(?:[^"]++|"")*+\Z')
_SPACED_NUMBERS = re.compile(r" (?<=\d )(?: *[-+.]?\d\S*)? +[-+.]?\d")
_VECTOR = re.compile(r"\[[-+.,\deE ]++\]")
_WIDE_GAP = re.compile(r"[ \t]{2,}|\t")


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quote: str = '"'
    escape: str | None = None
    # Aligned text in which one space belongs to a cell, and two or more end it.
    wide_gaps: bool = False

    def rows(self, lines: Iterable[str], *, first: int = 1, whole: bool = True) -> Iterator[Row]:
        """The rows that hold anything. Unless `whole`, the lines may stop inside a quoted cell."""
        reader = csv.reader(
            self._prepared(lines),
            delimiter="\t" if self.wide_gaps else self.delimiter,
            quotechar=self.quote,
            escapechar=self.escape,
            skipinitialspace=True,
        )
        line = first
        try:
            for cells in reader:
                if cells and cells[-1].endswith(_END):
                    if whole and cells != [_END]:
                        raise BadInput(f"Line {line} opens a quotation mark that is never closed.")
                    return
                if "".join(cells).strip():
                    yield line, cells
                line = first + reader.line_num
        except csv.Error:
            raise BadInput(f"Line {line} has a huge cell. Is a quotation mark left open?") from None

    def _prepared(self, lines: Iterable[str]) -> Iterator[str]:
        if self.wide_gaps:
            lines = (_WIDE_GAP.sub("\t", line.strip()) + "\n" for line in lines)
        elif self.delimiter == " ":
            lines = (line.strip().replace("\t", " ") + "\n" for line in lines)
        yield from lines
        yield _END


def find_dialect(lines: list[str], chosen: str) -> Dialect:
    text = "".join(lines)
    lines = [f"{line}\n" for line in _masked(text).replace("\r", "\n").split("\n") if line.strip()]
    delimiters = [_named_delimiter(chosen)] if chosen else _likely_delimiters(lines)
    dialects = [_with_quoting(delimiter, text, lines) for delimiter in delimiters]
    best = dialects[0] if len(dialects) == 1 else max(dialects, key=lambda one: _score(one, lines))
    if best.delimiter != " ":
        return best
    return max(best, replace(best, wide_gaps=True), key=lambda one: _agreement(one, lines))


def _masked(text: str) -> str:
    """What is inside quotation marks or a vector's brackets says nothing of the separator."""
    text = _QUOTED.sub('"q"', text)
    # The lines may stop inside a long cell, whose row is then of no use.
    if (cut := _UNCLOSED.search(text, text.rfind('"q"') + 1)) and (
        start := text.rfind("\n", 0, cut.start())
    ) > 0:
        text = text[:start]
    return _VECTOR.sub("v", text)


def usual(counts: Iterable[int]) -> tuple[int, int]:
    """The commonest count, the larger if level, and how often it occurs."""
    return max(Counter(counts).items(), key=lambda pair: (pair[1], pair[0]), default=(0, 0))


def _named_delimiter(chosen: str) -> str:
    delimiter = (DELIMITERS | {"\\t": "\t"}).get(chosen.lower(), chosen)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\x00':
        names = ", ".join(DELIMITERS)
        raise BadInput(
            f"The delimiter {quote(chosen)} is not one character or one of {names}.", field="delimiter"
        )
    return delimiter


def _likely_delimiters(lines: list[str]) -> list[str]:
    """In order of preference. Spaces are everywhere, so they need numbers on both sides to compete."""
    marks = [mark for mark in "\t;|," if _most(lines, re.compile(re.escape(mark)))]
    if _most(lines, _SPACED_NUMBERS) or (not marks and _split_evenly_at_spaces(lines)):
        return [*marks, " "]
    if not marks and _most(lines, _WIDE_GAP):
        return [" "]
    is_one_number_each = all(re.fullmatch(r"-?\d+(,\d+)?", line.strip()) for line in lines[1:])
    if marks == [","] and len(lines) > 1 and "," not in lines[0] and is_one_number_each:
        return [";"]
    return marks or [next((mark for mark in "\t;," if any(mark in line for line in lines)), ",")]


def _split_evenly_at_spaces(lines: list[str]) -> bool:
    """The header may be one name short."""
    rows = lines[1:] if len(lines) > 3 and " " in lines[0].strip() else lines
    return _agreement(Dialect(" "), rows) > 0.8 * len(rows)


def _most(lines: list[str], pattern: re.Pattern[str]) -> bool:
    return 2 * sum(bool(pattern.search(line)) for line in lines) > len(lines)


def _with_quoting(delimiter: str, text: str, lines: list[str]) -> Dialect:
    mark = re.escape(delimiter)
    if '"' not in text and _most(lines, re.compile(rf"(^|{mark}) {{0,20}}'[^'=+@-][^']*+' *({mark}|\r?$)")):
        return Dialect(delimiter, quote="'")
    plain, escaped = Dialect(delimiter), Dialect(delimiter, escape="\\")
    return escaped if '\\"' in text and not _is_well_quoted(text, delimiter) else plain


def _is_well_quoted(text: str, delimiter: str) -> bool:
    try:
        list(csv.reader(text.splitlines(), delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error as error:
        return "end of data" in str(error)
    return True


def _agreement(dialect: Dialect, lines: list[str]) -> int:
    """How many rows have the same number of cells, if that is more than one."""
    width, rows = usual(len(cells) for _, cells in dialect.rows(lines, whole=False))
    return rows if width > 1 else 0


def _score(dialect: Dialect, lines: list[str]) -> tuple[int, float]:
    """Rows of one length count first, then CleverCSV's measure of regular rows of recognisable cells."""
    scored = lines[: max(3, SCORED_CHARACTERS // max(map(len, lines)))]
    text = "\n".join(line[:SCORED_CHARACTERS].rstrip("\n") for line in scored).replace("\x00", "")
    if dialect.delimiter == " ":
        text = "\n".join(" ".join(line.split()) for line in text.splitlines())
    simple = SimpleDialect(dialect.delimiter, dialect.quote, dialect.escape or "")
    measure = pattern_score(text, simple) * type_score(text, simple)
    return _agreement(dialect, lines), measure
