"""Users' texts on a terminal, which would obey the control characters in them."""

import re
from collections.abc import Iterable

# With the marks that reverse the direction of writing.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str, *, keep: str = "") -> str:
    """With control characters spelled out, but for those to `keep`."""
    return _CONTROLS.sub(lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], text)


def printable_lines(lines: Iterable[str]) -> str:
    return "\n".join(map(printable, lines))


def printable_json(text: str) -> str:
    """The same JSON. Its encoder escapes only the first 32 of these characters."""
    return _CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
