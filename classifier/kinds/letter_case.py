"""Telling codes in which case has a meaning (`hid` and `hId`) from careless typing (`Yes` and `YES`)."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from classifier.values import fold

_WORD = re.compile(r"[^\W\d_]++")
# A slip is rare: as evidence, mixed case must tell at least one row in this many from another spelling.
_ONE_ROW_IN = 10


def case_matters(texts: Sequence[str | None], counts: Sequence[int]) -> bool:
    """`counts` has the number of a column's rows for each of its texts. None is a blank."""
    filled = list(filter(None, texts))
    if len(set(map(str.casefold, filled))) == len(filled):
        return False
    groups = defaultdict[str, Counter[str]](Counter)
    for text, count in zip(texts, counts, strict=True):
        if text:
            groups[fold(text)][text] += count
    evidence = sum(_told_apart(rows) for rows in groups.values() if len(rows) > 1)
    # One row is enough where ignoring case would leave the column a single value.
    enough = evidence >= (2 if len(groups) > 1 else 1)
    return enough and evidence * _ONE_ROW_IN >= sum(rows.total() for rows in groups.values())


def _told_apart(rows: Counter[str]) -> int:
    """Among the spellings of one text: the rows in mixed case, or those outside the commonest if fewer."""
    mixed = sum(count for text, count in rows.items() if any(map(_is_mixed, _WORD.findall(text))))
    return min(mixed, rows.total() - max(rows.values()))


def _is_mixed(word: str) -> bool:
    """Whether its case is none that people give to words: red, RED, Red, rED (caps lock) or McDonald."""
    shape = "".join("A" if letter.isupper() else "a" for letter in word)
    return not re.fullmatch(r"[Aa]?(A*+|a*+)|A?a++(Aa{2,}+)++", shape)
