"""CSV, written a batch at a time. A user's text stays text, and reads back the same."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

# One array for each column, of strings or of floats. A null is a blank.
ColumnChunk = Sequence[pa.Array]

_FORMULA = r"\s*[=+\-@]"
# These start like a formula, but name no function, cell or program.
_AMOUNT = r"[+-][\p{Sc}\p{Zs}]*[.,]?\d[\d.,'’\p{Zs}]*([eE][+-]?\d+)?(\p{Zs}?[%‰°\p{Sc}\pL][\pL\p{Sc}/²³.]*)?"
_PHONE = r"\+\d[\d ()./-]*"
_HARMLESS = rf"^\s*({_AMOUNT}|{_PHONE}|[-+/]+|[=@])\s*$"
# Any usual separator, and any start or end that a reader might take for quoting, another format or a blank.
_MAY_MISLEAD = r"""[",;|\t\r\n]|^[ <\[{%#]|^(NA|\\N)$|^'.*'$"""


@dataclass(frozen=True)
class CsvStyle:
    """The cells are `as_written` if they come from a user's file, so that they may have guards already."""

    delimiter: str = ","
    decimal: str = "."
    as_written: bool = False

    @property
    def needs_quotes(self) -> str:
        if not self.as_written:
            return _MAY_MISLEAD
        # A spreadsheet may split at another separator than the file's, and so find a formula.
        return rf"""["\r\n]|\x{{{ord(self.delimiter):x}}}|[,;|\t]{_FORMULA}"""


def guarded(texts: pa.Array, *, as_written: bool = False) -> pa.Array:
    """An apostrophe in front stops a spreadsheet from running a CSV cell as a formula."""
    risky = pc.match_substring_regex(texts, f"^{_FORMULA}" if as_written else f"^'*{_FORMULA}")
    if not pc.any(risky).as_py():
        return texts
    risky = pc.and_not(risky, pc.match_substring_regex(texts, _HARMLESS))
    return pc.if_else(risky, pc.binary_join_element_wise("'", texts, ""), texts)


def unguarded(texts: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(texts, f"^'('*{_FORMULA})", r"\1")


def csv_chunks(
    header: Sequence[str], batches: Iterable[ColumnChunk], style: CsvStyle | None = None
) -> Iterator[bytes]:
    """UTF-8 with a byte-order mark, without which Excel assumes a legacy encoding."""
    style = style or CsvStyle()
    names = _csv_cells(pa.array(header, pa.string()), style).to_pylist()
    yield ("\N{BYTE ORDER MARK}" + style.delimiter.join(names) + "\r\n").encode()
    for batch in batches:
        cells = (_csv_cells(values, style) for values in batch)
        rows = pc.binary_join_element_wise(*cells, style.delimiter, null_handling="replace")
        yield "".join(f"{row}\r\n" for row in rows.to_pylist()).encode()


def _csv_cells(values: pa.Array, style: CsvStyle) -> pa.Array:
    if pa.types.is_string(values.type):
        texts = guarded(values, as_written=style.as_written)
    elif style.decimal == ".":
        return pc.cast(values, pa.string())
    else:
        texts = pc.replace_substring(pc.cast(values, pa.string()), ".", style.decimal)
    needs_quotes = pc.match_substring_regex(texts, style.needs_quotes)
    if not pc.any(needs_quotes).as_py():
        return texts
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
    return pc.if_else(needs_quotes, quoted, texts)
