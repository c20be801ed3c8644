"""TRUE and FALSE are 1 and 0: one program saves a column one way, and the next the other."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

_MEANINGS = {"true": True, "1": True, "1.0": True, "false": False, "0": False, "0.0": False}


def spelled_like(cells: pa.ChunkedArray, known: Sequence[str]) -> pa.ChunkedArray:
    """The cells with their truth values in the `known` spelling, if truth values are all that is known."""
    if not 0 < len(known) <= 2:
        return cells
    spelling = {_MEANINGS.get(text.lower()): text for text in known}
    if None in spelling or len(spelling) < len(known):
        return cells
    others = [text for text, truth in _MEANINGS.items() if truth in spelling]
    others = [text for text in others if text.isalpha() != spelling[_MEANINGS[text]].isalpha()]
    places = pc.index_in(pc.utf8_lower(pc.utf8_trim_whitespace(cells)), pa.array(others))
    # Beside a 2, a 1 is a number like any other.
    if pc.any(pc.match_substring_regex(cells.filter(pc.is_null(places)), r"^\s*-?\d*[2-9]")).as_py():
        return cells
    return pc.coalesce(pa.array([spelling[_MEANINGS[text]] for text in others]).take(places), cells)
