"""Column names: how they are compared, and what they say about a column."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from classifier.values import fold

_THING = (
    "sample|specimen|row|line|record|case|serial|patient|subject|participant|student|customer|client|user"
    "|employee|member|passenger|person|account|order|invoice|item|product|ticket|transaction|roll|phone"
)
_ID = re.compile(
    rf"(.* )?(id|uuid|guid|identifier|ssn|isbn|barcode)|id .*|({_THING})id|.*(编号|序号|学号|番号)"
    rf"|(.* )?({_THING}) (code )?(number|num|no|nr|index|code)"
)
_ROW_NUMBER = re.compile(r"|no|nr|num|number|index|idx|row|rownames|serial|s no|sl no|unnamed \d+")
_DATE = re.compile(r"(.* )?(date|datetime|timestamp|datum|fecha|dob)( .*)?|.*日期")
_MOMENT = re.compile(r"(.* )?(time|at|epoch|created|updated)( utc)?")
_PHONE = re.compile(r"(.* )?((tele)?phone|tel|telefon|mobile|fax)( (number|no|nr|\d))?")
_YEAR = re.compile(r"(.* )?(year|yr|jahr|année|año|age)( .*)?|年份?")
_REMARK = re.compile(r"(.* )?(comments?|notes|remarks?|description)|note|备注")
_NAME = re.compile(r"(.* )?(name|title)|nom|nombre|姓名|名称")
_LABEL = re.compile(r"label|class|target|category|species|outcome|diagnosis|genre|type|result|y")
_STAND_IN = re.compile(r"column \d+")


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))


def loosely(name: str) -> str:
    """`Body mass (g)` and `body_mass_g` are loosely the same name."""
    return _words(name).replace(" ", "")


def unwrapped(name: str) -> str:
    """On one line: a spreadsheet's heading may be broken over several."""
    return " ".join(map(str.strip, name.splitlines()))


def says_id(name: str) -> bool:
    return bool(_ID.fullmatch(_words(name)))


def says_row_number(name: str) -> bool:
    """Weaker than `says_id`: an `index` or `NO` may also be something measured."""
    return bool(_ROW_NUMBER.fullmatch(_words(name)))


def says_date(name: str) -> bool:
    return bool(_DATE.fullmatch(_words(name)))


def says_moment(name: str) -> bool:
    """Weaker than `says_date`: a `time` may also be a duration."""
    return bool(_MOMENT.fullmatch(_words(name)))


def says_phone(name: str) -> bool:
    return bool(_PHONE.fullmatch(_words(name)))


def says_year(name: str) -> bool:
    return bool(_YEAR.fullmatch(_words(name)))


def says_remark(name: str) -> bool:
    return bool(_REMARK.fullmatch(_words(name)))


def says_name(name: str) -> bool:
    return bool(_NAME.fullmatch(_words(name)))


def says_label(name: str) -> bool:
    return bool(_LABEL.fullmatch(_words(name)))


def stand_in(position: int) -> str:
    """The name of a column that has none. Positions count from 1."""
    return f"column {position}"


def is_stand_in(name: str) -> bool:
    return bool(_STAND_IN.fullmatch(name))


def joined(upper: list[str], lower: list[str]) -> list[str]:
    """One name a column from a header of two rows: the upper if that is enough, else the lower, else both.

    A group's name runs on over the empty cells beside it.
    """
    groups: list[str] = []
    for above, below in zip(upper, lower, strict=True):
        groups.append(above or (groups[-1] if below and groups else ""))
    lone_groups, lone_names = (
        {name for name, count in Counter(filter(None, row)).items() if count == 1} for row in (groups, lower)
    )
    return [
        group if group in lone_groups else name if name in lone_names else f"{group} {name}".strip()
        for group, name in zip(groups, lower, strict=True)
    ]


def earlier_answers(names: list[str]) -> range:
    """The places of the columns that classifying added to this file before, if it is such a download."""
    if "predicted label" in names and "nearest distance" in names[:-2]:
        return range(names.index("predicted label"), names.index("nearest distance") + 3)
    return range(0)


def made_unique(names: Iterable[str]) -> list[str]:
    """The same names, with a repeated one numbered: `size`, `size (2)`."""
    names = list(names)
    taken, seen, unique = {fold(name) for name in names}, set(), []
    for name in names:
        chosen, number = name, 1
        while fold(name) in seen and fold(chosen) in taken:
            number += 1
            chosen = f"{name} ({number})"
        seen.add(fold(name))
        taken.add(fold(chosen))
        unique.append(chosen)
    return unique


def own_heading(word: str, others: Iterable[str]) -> str:
    """An export's heading for the samples' `name` or `key`, which `find_own_heading` finds again."""
    clash = find_own_heading(word, others)
    return f"sample {fold(clash)}" if clash else word


def find_own_heading(word: str, names: Iterable[str]) -> str | None:
    """The longest of `name`, `sample name`, `sample sample name` and so on."""
    return max((n for n in names if re.fullmatch(f"(sample )*{word}", fold(n))), key=len, default=None)
