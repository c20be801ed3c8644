"""Keeping a later file's numbers in the unit of the stored ones."""

from decimal import Decimal

import numpy as np

from classifier.errors import BadInput
from classifier.tables.cells.affixes import unit_key
from classifier.tables.cells.durations import SECONDS, read_durations
from classifier.tables.roles.matching import KnownFeature
from classifier.tables.table import Column
from classifier.values import quote

_SAME_SIGN = {"EUR": "€", "GBP": "£", "USD": "$", "US$": "$", "ml": "mL", "l": "L"}


def in_stored_unit(
    column: Column, feature: KnownFeature, *, in_workbook: bool
) -> tuple[np.ndarray, str, str]:
    """The values, the sign that they are now in, and what to say of it.

    One sheet holds 0.12 as a workbook and 12% as CSV, so percentages follow whichever came first.
    """
    values, sign, stored_sign = column.numbers.values, column.numbers.unit, feature.sign
    if stored_sign == SECONDS != sign and sign:
        # A file whose durations are all in minutes reads, by itself, as numbers with a unit.
        seconds = read_durations(column.trimmed)
        if (np.isnan(seconds) == np.isnan(values)).all():
            return seconds, SECONDS, "Durations were read as seconds, like the stored values,"
    if sign and stored_sign and not _are_one_unit(sign, stored_sign):
        raise BadInput(
            f"The column {quote(column.name)} is in {quote(sign)}, but earlier files had it in "
            f"{quote(stored_sign)}. Convert it, or take the unit out of its cells if they mean the same.",
            field="file",
        )
    if "%" in (sign, stored_sign) and sign != stored_sign:
        largest = np.fmax.reduce(np.abs(values))
        if sign and 0 < feature.largest < min(2, largest / 2):
            return _shifted(values, -2), "", "12% was read as 0.12, like the stored values,"
        # Stored percentages above 100 make room for fractions above 1.
        if not sign and feature.largest > 2 and 0 < largest <= max(1, feature.largest / 80):
            # In text, 0.8 is 0.8% if the stored values come nowhere near 80%, and a whole 1 is 1%.
            if in_workbook or (100 * largest <= 4 * feature.largest and np.nansum(values % 1)):
                return _shifted(values, 2), "%", "0.12 was read as 12%, like the stored values,"
            return (
                values,
                "%",
                "Check the scale: earlier files had percentages, and these are small",
            )
    return values, stored_sign or sign, ""


def _are_one_unit(one: str, other: str) -> bool:
    return unit_key(_SAME_SIGN.get(one, one)) == unit_key(_SAME_SIGN.get(other, other))


def _shifted(values: np.ndarray, places: int) -> np.ndarray:
    """Moves the decimal point exactly, where 0.07 * 100 is not 7."""
    different, at = np.unique(values, return_inverse=True)
    return np.array([float(Decimal(repr(value)).scaleb(places)) for value in different.tolist()])[at]
