"""What stands around the numbers of a column: signs, brackets, debit and credit marks, and one unit."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_PARTS = (
    r"^(?P<before>\D{0,10}?)(?P<number>[.,]?\d(?:[\d.,' ]*\d)?\.?(?:[eE][+-]?\d+)?)"
    r"(?P<after>(?:\D.{0,24})?)$"
)
# The accounting format shows zero as a dash beside the currency.
_DASH_FOR_ZERO = r"^([A-Z]{0,2}[$[:^ascii:]]{1,2}) *-+$|^-+ *([$[:^ascii:]]{1,2})$"
_BOOKING = re.compile(r"(?:^|(?<=[\W]))(dr|db|debit|cr|credit)\.?$", re.IGNORECASE)
_CURRENCY_WORD = re.compile(r"USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|Rs\.?|Rp\.?|RM|[kK]r\.?|zł")
# A text that was decoded wrongly has another letter or two for its symbol, so any will do.
_SYMBOL = re.compile(r"[A-Z]{0,3}\$|(?![第№≤≥≈±])[^\x00-\x7f]|[ÂВĀ]?[^\w\x00-\x7f≤≥≈±№]")
_UNIT = re.compile(
    r"(?!(st|nd|rd|th|plus|more|or .*|and .*|[ap]\.?m\.?)$)"
    r"(?!(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t?ember|ober)?$)"
    r"(?:[^\W\d_]|[%$'\"/]|[^\x00-\x7f])(?:[^\d:;,+<>=?()]|[23](?![\d\w])|(?<=/)100)*",
    re.IGNORECASE,
)
# With one of these, a bare number is on another scale: 900 beside 1.2k.
_MULTIPLIERS = frozenset({"k", "K", "M", "B", "bn", "mn", "万", "億", "亿"})


@dataclass(frozen=True)
class Affix:
    """`booking` is `d` for a debit and `c` for a credit. One that is `doubtful` may be part of a code."""

    unit: str = ""
    negative: bool = False
    booking: str = ""
    doubtful: bool = False


@dataclass
class BareNumbers:
    """`digits` is null in a cell that is no number, or is not in the column's `unit`."""

    digits: pa.ChunkedArray
    negative: np.ndarray
    unit: str
    notes: list[str]


def strip_affixes(cells: pa.ChunkedArray) -> BareNumbers:
    parts = pc.extract_regex(pc.replace_substring_regex(cells, _DASH_FOR_ZERO, r"\10\2"), _PARTS)
    before, digits, after = (pc.struct_field(parts, at) for at in range(3))
    # A column has few different affixes, and each is read once.
    around = pc.binary_join_element_wise(before, after, "0")
    different = pc.unique(around)
    places = pc.index_in(around, different).to_numpy()
    affixes = [None if text is None else _affix(*text.split("0", 1)) for text in different.to_pylist()]
    if any(affix and affix.doubtful for affix in affixes) and not _are_amounts(digits):
        affixes = [None if affix and affix.doubtful else affix for affix in affixes]
    unit = _shared_unit(affixes, np.bincount(places, minlength=len(affixes)).tolist())
    allowed = {unit_key(unit), "" if unit not in _MULTIPLIERS else unit}
    affixes = [affix if affix and unit_key(affix.unit) in allowed else None for affix in affixes]
    minus, notes = _negative_booking({affix.booking for affix in affixes if affix})
    if pc.any(pc.match_substring_regex(cells, r"\d ?-$")).as_py():
        notes.append("A minus after a number made it negative")
    sound = np.array([affix is not None for affix in affixes], bool)
    negative = np.array([bool(each and each.negative != (each.booking == minus)) for each in affixes], bool)
    return BareNumbers(pc.if_else(pa.array(sound[places]), digits, None), negative[places], unit, notes)


def unit_key(unit: str) -> str:
    """`1 day` and `2 days` are in one unit."""
    return unit.removesuffix("s") if len(unit) > 2 else unit


def _affix(before: str, after: str) -> Affix | None:
    """None if these make the cell something other than a number."""
    booking = ""
    if marked := _BOOKING.search(after):
        booking, after = marked[1][0].lower(), after[: marked.start()]
    elif marked := _BOOKING.match(before.strip()):
        booking, before = marked[1][0].lower(), ""
    signs = ["-"] if "(" in before and ")" in after else []
    if signs:
        before, after = before.replace("(", "", 1), after.replace(")", "", 1)
    signs += re.findall("[+-]", before)
    prefix, suffix = re.sub("[+-]", "", before).strip(), after.strip()
    if suffix.startswith("-") != suffix.endswith("-") or suffix == "-":
        signs.append("-")
        suffix = suffix.strip("- ")
        if suffix and not (suffix == "%" or _is_currency(suffix)):
            return None
    is_plus = suffix == "+"
    suffix = "" if is_plus else suffix
    is_word = bool(prefix) and not _is_currency(prefix)
    if len(signs) > 1 or (suffix and not _UNIT.fullmatch(suffix)):
        return None
    if is_word and not (prefix == "%" or (prefix.rstrip(".").isalpha() and len(prefix) <= 4)):
        return None
    return Affix(prefix + suffix, signs == ["-"], booking, is_plus or (is_word and prefix != "%"))


def _is_currency(text: str) -> bool:
    return bool(_SYMBOL.fullmatch(text) or _CURRENCY_WORD.fullmatch(text))


def _are_amounts(digits: pa.ChunkedArray) -> bool:
    """`R 12.50` and `3.00+` are money, where `R12`, `v1.2` and `3+` are not."""
    return (pc.mean(pc.match_substring_regex(digits, r"[.,]\d\d$")).as_py() or 0) > 0.8


def _shared_unit(affixes: list[Affix | None], counts: list[int]) -> str:
    """The commonest unit, if half of the numbers have it. A ledger may show its currency only once."""
    cells: Counter[str] = Counter()
    spelled: dict[str, str] = {}
    for affix, count in zip(affixes, counts, strict=True):
        if affix:
            cells[unit_key(affix.unit)] += count
            spelled.setdefault(unit_key(affix.unit), affix.unit)
    key = max(filter(None, cells), key=cells.__getitem__, default="")
    is_money = len(key) == 1 and unicodedata.category(key) == "Sc"
    return spelled[key] if key and (is_money or cells[key] >= cells[""]) else ""


def _negative_booking(bookings: set[str]) -> tuple[str | None, list[str]]:
    """Debits are negative, except on a bill, which leaves them unmarked and marks only the credits."""
    if bookings == {"", "c"}:
        return "c", ["Amounts marked as credits were read as negative"]
    return "d", ["Debits were read as negative, and credits as positive,"] if any(bookings) else []
