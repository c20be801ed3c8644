"""CSV and xlsx, written a batch at a time. A user's text stays text, and reads back the same."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from classifier.tables.writing.sheet_writer import xlsx_chunks

# One array for each column, of strings or of floats. A null is a blank.
ColumnChunk = Sequence[pa.Array]

_FORMULA = r"'*\s*[=+\-@]"
# Any usual separator, and any start or end that a reader might take for quoting or for another format.
_NEEDS_QUOTES = r"""[",;|\t\r\n]|^[ <\[{%]|^'.*'$"""
_NEGATIVE_NUMBER = r"^\s*-([\d.,]+([eE][+-]?\d+)?%?)?$"


def guarded(texts: pa.Array) -> pa.Array:
    """An apostrophe in front stops a spreadsheet from running a CSV cell as a formula."""
    risky = pc.match_substring_regex(texts, f"^{_FORMULA}")
    if not pc.any(risky).as_py():
        return texts
    risky = pc.and_not(risky, pc.match_substring_regex(texts, _NEGATIVE_NUMBER))
    return pc.if_else(risky, pc.binary_join_element_wise("'", texts, ""), texts)


def unguarded(texts: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(texts, f"^'({_FORMULA})", r"\1")


def file_chunks(
    kind: str, header: Sequence[str], batches: Iterable[ColumnChunk], scratch: Path
) -> Iterator[bytes]:
    """`kind` is csv or xlsx; `scratch` is a folder for unfinished work."""
    return xlsx_chunks(header, batches, scratch) if kind == "xlsx" else _csv_chunks(header, batches)


def _csv_chunks(header: Sequence[str], batches: Iterable[ColumnChunk]) -> Iterator[bytes]:
    """UTF-8 with a byte-order mark, without which Excel assumes a legacy encoding."""
    names = _csv_cells(pa.array(header, pa.string())).to_pylist()
    yield ("\N{BYTE ORDER MARK}" + ",".join(names) + "\r\n").encode()
    for batch in batches:
        rows = pc.binary_join_element_wise(*map(_csv_cells, batch), ",", null_handling="replace")
        yield "".join(f"{row}\r\n" for row in rows.to_pylist()).encode()


def _csv_cells(values: pa.Array) -> pa.Array:
    if not pa.types.is_string(values.type):
        return pc.cast(values, pa.string())
    texts = guarded(values)
    needs_quotes = pc.match_substring_regex(texts, _NEEDS_QUOTES)
    if not pc.any(needs_quotes).as_py():
        return texts
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
    return pc.if_else(needs_quotes, quoted, texts)
