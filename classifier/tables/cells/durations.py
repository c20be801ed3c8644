"""Lengths of time, such as 1:02:30, 26:10 and 1h 30m, as seconds."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from classifier.tables.cells.arrow import empty_as_null, flags, floats

# The unit of a column that was read as durations.
SECONDS = "seconds"
_AMOUNT = r"\d{1,9}(?:[.,]\d{1,9})?"
_DAYS = rf"(?:(?P<d>{_AMOUNT}) ?d(?:ays?)?,? ?)?"
_FORMS = (
    rf"(?i)^-?{_DAYS}(?:(?P<h>\d{{1,9}}):)?(?P<m>\d{{1,9}}):(?P<s>[0-5]\d(?:[.,]\d{{1,9}})?)$",
    # Small letters only: 4D and 9H are seats or cards.
    rf"^-?{_DAYS}(?:(?P<h>{_AMOUNT}) ?h(?:ours?|rs?)?,? ?)?"
    rf"(?:(?P<m>{_AMOUNT}) ?m(?:ins?|inutes?)?,? ?)?(?:(?P<s>{_AMOUNT}) ?s(?:ecs?|econds?)?)?$",
    rf"^-?P(?:(?P<d>{_AMOUNT})D)?T(?:(?P<h>{_AMOUNT})H)?(?:(?P<m>{_AMOUNT})M)?(?:(?P<s>{_AMOUNT})S)?$",
)
_LENGTHS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}


def read_durations(cells: pa.ChunkedArray) -> np.ndarray:
    """NaN for a cell that is no duration. 26:10 is minutes and seconds."""
    seconds = np.where(flags(pc.equal(cells, "0")), 0.0, np.nan)
    for form in _FORMS:
        parts = pc.extract_regex(cells, form)
        amounts = np.array([_amounts(pc.struct_field(parts, name)) * size for name, size in _LENGTHS.items()])
        found = ~np.isnan(amounts).all(axis=0)
        seconds[found] = np.nansum(amounts[:, found], axis=0).round(9)
    return np.where(flags(pc.starts_with(cells, "-")), -seconds, seconds)


def _amounts(texts: pa.ChunkedArray) -> np.ndarray:
    return floats(empty_as_null(pc.replace_substring(texts, ",", ".")))
