"""Column names: how they are compared, and what they say about a column."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from enum import Enum
from functools import lru_cache

from classifier.values import MAX_TEXT, fold

_THING = (
    "sample|specimen|row|line|record|case|serial|patient|subject|participant|student|customer|client|user"
    "|employee|member|passenger|person|account|order|invoice|item|product|ticket|transaction|roll|phone"
)


class Hint(Enum):
    """What a heading may say of its column, as a pattern over its words."""

    ID = (
        rf"(.* )?(id|uuid|guid|identifier|ssn|isbn|barcode)|id .*|({_THING})id|.*(编号|序号|学号|番号)"
        rf"|(.* )?({_THING}) (code )?(number|num|no|nr|index|code)"
    )
    # The id of something that has rows of its own, which is never a category however often it recurs.
    INDIVIDUAL = rf"id|(.* )?({_THING}|animal|mouse|rat|individual|child|respondent|device|session) ?\w*"
    # What a short table's rows are numbered under.
    ITEM = rf"{_THING}|n|i|obs|observation|example|instance|entry|respondent|trial|run|day|rank|movie|film"
    QUANTITY = (
        r"(.* )?((second|minute|hour|day|week|month|year)s|age|dose|weight|height|length|size|count|score"
        r"|level|temperature|amount|quantity|distance|price)( .*)?|(number|no) of .*"
    )
    AMOUNT = (
        r"(.* )?(cost|value|total|sales|revenue|income|salary|wage|rent|charges|marks|points|yield|rate"
        r"|percent|units|number of|duration|speed|volume|mass|area)( .*)?"
    )
    CODE = r"(.* )?(class|category|code|type|species|genre|diagnosis|account|group|cluster|topic|intent)"
    POSTAL = r"(.* )?((zip|post|postal|pin|area) ?code|zip5?|plz|postleitzahl|cep|c[oó]d\w+ postal|fips)|邮编"
    DURATION = r"(.* )?(duration|elapsed|moving|pace|lap|split|length|spent|taken|sleep|dauer|runtime)( .*)?"
    CLOCK = r"(.* )?(start|end|arrival|departure|clock|at|of day|uhrzeit|bedtime|timestamp)( time)?"
    # Weaker than ID: an `index` or `NO` may also be something measured.
    ROW_NUMBER = r"|no|nr|num|number|index|idx|row|rownames|serial|s no|sl no|unnamed \d+"
    DATE = r"(?!.* to date$)(.* )?(date|datetime|timestamp|datum|fecha|dob)( .*)?|.*日期"
    # Weaker than DATE: a `time` may also be a duration.
    MOMENT = r"(.* )?(time|at|epoch|created|updated)( utc)?"
    # Weaker still: what was `sold` may be a day or a sum.
    EVENT = (
        r"(.* )?(bought|sold|born|died|paid|due|sent|built|seen|taken|began|start|end|when|day|since|until"
        r"|expiry|deadline|birthday|arrival|departure|check ?(in|out)|\w{3,}(?<!e)ed)( on)?"
    )
    PHONE = r"(.* )?((tele)?phone|tel|telefon|mobile|fax)( (number|no|nr|\d))?"
    YEAR = r"(.* )?(year|yr|jahr|année|año|age)( .*)?|年份?"
    REMARK = r"(.* )?(comments?|notes|remarks?|description|text|message|memo|narrative)|note|备注"
    NAME = r"(.* )?(name|title)|nom|nombre|姓名|名称"
    TARGET = r"label|class|target"
    LABEL = rf"{TARGET}|category|species|outcome|diagnosis|genre|type|result|y"

    def fits(self, name: str) -> bool:
        return bool(re.fullmatch(self.value, _words(name)))


def shortened(name: str) -> str:
    """Short enough to store. The end is kept too: the questions of a survey's grid differ only there."""
    return name if len(name) <= MAX_TEXT else f"{name[:120]}…{name[-70:]}"


@lru_cache(64)  # One heading is put to many hints in a row.
def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", shortened(name)))
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))


def loosely(name: str) -> str:
    """`Body mass (g)` and `body_mass_g` are loosely the same name."""
    return _words(name).replace(" ", "")


def unwrapped(name: str) -> str:
    """On one line: a spreadsheet's heading may be broken over several."""
    return " ".join(map(str.strip, name.splitlines()))


def stand_in(position: int) -> str:
    """The name of a column that has none. Positions count from 1."""
    return f"column {position}"


def is_stand_in(name: str) -> bool:
    return bool(re.fullmatch(r"column \d+", name))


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
    for first in ("predicted label", "predicted value"):
        if first in names and "nearest distance" in names[:-2]:
            return range(names.index(first), names.index("nearest distance") + 3)
    return range(0)


def made_unique(names: Iterable[str]) -> list[str]:
    """The same names, with a repeated one numbered: `size`, `size (2)`. `Size` is another name."""
    names = list(names)
    taken, unique = set(names), []
    numbers: dict[str, int] = {}
    for name in names:
        chosen = name
        while name in numbers and chosen in taken:
            numbers[name] += 1
            chosen = shortened(f"{name} ({numbers[name]})")
        numbers.setdefault(name, 1)
        taken.add(chosen)
        unique.append(chosen)
    return unique


def own_heading(word: str, others: Iterable[str]) -> str:
    """An export's heading for the samples' `name` or `key`, which `find_own_heading` finds again."""
    clash = find_own_heading(word, others)
    return f"sample {fold(clash)}" if clash else word


def find_own_heading(word: str, names: Iterable[str]) -> str | None:
    """The longest of `name`, `sample name`, `sample sample name` and so on."""
    return max((n for n in names if re.fullmatch(f"(sample )*{word}", fold(n))), key=len, default=None)
