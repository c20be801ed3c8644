"""What counts as a text, a number and a blank, whichever door the value comes through."""

import re
import reprlib
import unicodedata
from numbers import Integral

from classifier.errors import BadInput

MAX_TEXT = 200
MAX_EXTRA_TEXT = 10_000
MAX_MAGNITUDE = 1e100
BLANK_TEXTS = frozenset({"", "?"})
BLANK_NUMBERS = BLANK_TEXTS | {"na", "n/a", "nan", "null", "-", "<na>", "#n/a", "\N{EN DASH}", "\N{EM DASH}"}

# NFC makes one character of at most four, so a text this many times its limit is too long in any form.
_MOST_COMPOSED = 4
LONGEST_SPELLING = _MOST_COMPOSED * MAX_TEXT
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def _nfc(text: str) -> str:
    """Sorting a run of combining marks takes quadratic time, so a long text is normalised in pieces."""
    if len(text) <= LONGEST_SPELLING:
        return unicodedata.normalize("NFC", text)
    starts = range(0, len(text), LONGEST_SPELLING)
    return "".join(_nfc(text[start : start + LONGEST_SPELLING]) for start in starts)


def tidy(text: str) -> str:
    """The spelling that is stored and shown."""
    return _nfc(text.strip())


def fold(text: str) -> str:
    """The form in which two texts are compared. Short codes keep their case: `Aa` is not `aa`."""
    text = tidy(text)
    folded = text.casefold()
    if len(text) <= 2 and folded not in ("no", "ok"):
        return text
    return _nfc(folded)


def quote(value: object) -> str:
    """A user's value as it appears in a message: short, and with control characters spelled out."""
    text = reprlib.repr(value) if isinstance(value, list | dict) else str(value)
    shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text[:60])
    return f"“{shown}…”" if len(text) > 60 else f"“{shown}”"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def listed(parts: list[str], most: int = 8, last: str = "and") -> str:
    """`a, b and c`, cut short where a wide dataset would fill the page."""
    if len(parts) > most:
        parts = [*parts[:most], f"{len(parts) - most:,} more"]
    return f" {last} ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def number_text(number: float) -> str:
    """The shortest text that reads back as the same number: 3, not 3.0."""
    return str(int(number)) if number == int(number) and abs(number) < 1e16 else repr(float(number))


def sample_title(sample_id: int, name: str, key: str | None) -> str:
    return name or key or f"Sample {sample_id}"


def check_length(text: str, limit: int = MAX_TEXT) -> str:
    if len(text) > limit:
        raise BadInput(f"{quote(text)} is longer than {limit:,} characters")
    return text


def check_text(text: str, *, limit: int = MAX_TEXT) -> str:
    """Refuse a text that is past the limit, or that a database cannot hold."""
    if _UNSTORABLE.search(check_length(text, limit)):
        raise BadInput(f"{quote(text)} holds a NUL or a broken character")
    return text


def parse_text(value: object, *, limit: int = MAX_TEXT) -> str:
    """A name or other free text, tidied. The number 3 and the text `3` are the same; None is empty."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        # JSON parsers round such numbers, so two different keys or labels would become one.
        if abs(check_number(value, value)) >= 2**53:
            raise BadInput(f"{quote(value)} has too many digits to be kept exactly: put it in quotes")
        return number_text(value)
    if not isinstance(value, str | int):
        raise BadInput(f"{quote(value)} is not a text or a number")
    text = str(value).strip()
    return check_text(text if len(text) > _MOST_COMPOSED * limit else tidy(text), limit=limit)


def check_count(name: str, count: object, low: int, high: int) -> int:
    if isinstance(count, bool) or not isinstance(count, Integral) or not low <= int(count) <= high:
        raise BadInput(
            f"{name} must be a whole number from {low:,} to {high:,}, not {quote(count)}.", field=name
        )
    return int(count)


def check_number(number: float, written: object) -> float:
    if not abs(number) <= MAX_MAGNITUDE:
        raise BadInput(f"{quote(written)} is not a finite number of magnitude at most 1e100")
    return float(number)
