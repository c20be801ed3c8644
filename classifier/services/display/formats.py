"""Stored numbers and dates as hints and summaries show them."""

from math import floor

import numpy as np

from classifier.values import number_text


def rounded(number: float, digits: int = 4) -> str:
    """To so many significant digits, but never coarser than a whole number."""
    whole = 10**digits <= abs(number) < 1e15
    return number_text(round(number) if whole else float(f"{number:.{digits}g}"))


def day_text(days: float) -> str:
    """The day of a date's time elapsed."""
    return str(np.datetime64(floor(days), "D"))
