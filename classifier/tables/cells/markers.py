"""What programs write in a cell that has no value."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from classifier.values import BLANK_NUMBERS, MAX_TEXT

# In lower case. Stata and SAS write a full stop, the World Bank two, and databases \N.
BLANK_MARKERS = BLANK_NUMBERS | {".", "..", "--", "\\n"}
# These are nobody's category, so they are blanks in a column of text too.
TEXT_BLANK_MARKERS = frozenset({"#N/A", "<NA>", "\\N"})
# pandas and MySQL have their own for dates.
DATE_BLANK_MARKERS = BLANK_MARKERS | {"nat", "0000-00-00", "0000-00-00 00:00:00"}
# A formula that failed, as spreadsheets in the commoner languages show it.
ERROR = (
    r"^\s*(#[¡¿]?(DIV/0|[A-Z_[:^ascii:]]{3,12})[!?]|#(N/[AD]|NV|ERROR|GETTING_DATA|Н/Д|ДЕЛ/0!)|#{4,}"
    r"|(Err|Fehler):\d{3})\s*$"
)


def without_markers(cells: pa.ChunkedArray, markers: Iterable[str]) -> pa.ChunkedArray:
    """Trimmed cells, emptied where they are a marker in any case."""
    starts = pc.utf8_lower(pc.utf8_slice_codeunits(cells, 0, MAX_TEXT + 1))
    blank = pc.is_in(starts, pa.array([marker.lower() for marker in markers if marker], pa.string()))
    return pc.if_else(blank, "", cells) if pc.any(blank).as_py() else cells
