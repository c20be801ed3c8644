"""A predicted or adjusted value as people read it."""

from math import floor, log10

_DIGITS = 4
_MOST_DECIMALS = 12
_LARGEST_IN_FULL = 1e15


def decimals_for(number: float, digits: int = _DIGITS) -> int:
    """Enough for so many significant digits, but never coarser than a whole number."""
    return max(0, digits - 1 - floor(log10(abs(number)))) if number else 0


def amount(number: float, decimals: int | None = None) -> str:
    """With thousands separators: 212,480 or 3.142. Unless `decimals` are given, no zeros trail."""
    places = decimals_for(number) if decimals is None else decimals
    if abs(number) >= _LARGEST_IN_FULL or places > _MOST_DECIMALS:
        return f"{number:z.{_DIGITS}g}"
    text = f"{number:z,.{places}f}"
    return text.rstrip("0").rstrip(".") if places and decimals is None else text
