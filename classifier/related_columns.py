"""Finding a table's split with the help of its columns of texts: ids, dates and counters. No Django."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from classifier.knn.quality.labelled import Labelled
from classifier.knn.quality.split_finding import BySource, SplitFinder
from classifier.tables.headings import Hint
from classifier.values import BLANK_TEXTS, fold

# A column's *source* is one of these and then a feature's id or a column's name, or another text.
FEATURE, EXTRA = "feature:", "extra:"
# Before a source: its texts less their last part, as `P17` is of `P17-3`.
STEM = "stem:"
_LAST_PART = re.compile(r"[\W_]+[^\W_]*\W*$|(?<=\d)[^\W\d_]{1,3}\d*$")
_PLAIN_NUMBER = re.compile(r"-?\d{1,30}(\.\d+)?([eE][+-]?\d\d?)?")
_FIRST_TRIED = 30
# From ids and sources, to texts [source][sample].
TextReader = Callable[[np.ndarray, Sequence[str]], Sequence[Sequence[str]]]


class ColumnSplitFinder(SplitFinder):
    def __init__(
        self,
        data: Labelled,
        usable: np.ndarray,
        feature_sources: Sequence[str],
        other_sources: Sequence[str],
        other_texts: TextReader,
    ):
        super().__init__(data, usable, feature_sources, sum(each.startswith(EXTRA) for each in other_sources))
        self._other_sources, self._other_texts = other_sources, other_texts

    def unmeasured(self, ids: np.ndarray) -> tuple[BySource, BySource, BySource]:
        codes, dates, counters = {}, {}, {}
        sources = self._other_sources
        for source, texts in zip(sources, map(_tidied, self._other_texts(ids, sources)), strict=True):
            if not (filled := [text for text in texts if text][:_FIRST_TRIED]):
                continue
            if _are_dates(source.removeprefix(EXTRA), filled):
                if _mostly_read(times := _read_times(texts)):
                    dates[source] = times
                continue
            codes[source] = _codes(texts)
            if _mostly_read(_read_numbers(filled)) and _mostly_read(numbers := _read_numbers(texts)):
                counters[source] = numbers
            elif len(set(texts)) > 0.9 * len(texts):
                codes[STEM + source] = _codes(_stems(texts))
        return codes, dates, counters

    def codes(self, ids: np.ndarray, source: str) -> np.ndarray:
        if (texts := self._texts(ids, source.removeprefix(STEM))) is None:
            return self.first_column(ids, source)
        return _codes(_stems(texts) if source.startswith(STEM) else texts)

    def times(self, ids: np.ndarray, source: str) -> np.ndarray:
        if (texts := self._texts(ids, source)) is not None:
            return _read_times(texts)
        numbers, place = self.first_column(ids, source), self.places.get(source)
        if place not in self.data.layout.coded or not (
            texts := self.data.layout.kinds[place].vocabulary.texts
        ):
            return numbers
        return np.append(_read_times(texts), np.nan)[np.nan_to_num(numbers, nan=-1).astype(np.int64)]

    def _texts(self, ids: np.ndarray, source: str) -> list[str] | None:
        """None for a feature that is held as numbers."""
        if not source.startswith(FEATURE):
            return _tidied(self._other_texts(ids, [source])[0])
        layout, place = self.data.layout, self.places.get(source)
        if place not in layout.textual:
            return None
        return [text or "" for text in self.data.texts(ids)[int(layout.starts[place])]]


def _tidied(texts: Sequence[str]) -> list[str]:
    return ["" if text in BLANK_TEXTS else text.strip() for text in texts]


def _are_dates(heading: str, texts: Sequence[str]) -> bool:
    dated = Hint.DATE.fits(heading) or Hint.MOMENT.fits(heading)
    return _mostly_read(_read_dates(texts)) or (dated and _mostly_read(_read_numbers(texts)))


def _codes(texts: Sequence[str]) -> np.ndarray:
    folded: dict[str, int] = {}
    codes = {text: folded.setdefault(fold(text), len(folded)) if text else np.nan for text in set(texts)}
    return np.array([codes[text] for text in texts], np.float64)


def _stems(texts: Sequence[str]) -> list[str]:
    return [_LAST_PART.sub("", text[:200]) for text in texts]


def _read_numbers(texts: Sequence[str]) -> np.ndarray:
    return np.array([float(text) if _PLAIN_NUMBER.fullmatch(text) else np.nan for text in texts])


def _read_dates(texts: Sequence[str]) -> np.ndarray:
    from classifier.kinds.date_columns import days_in_order  # It loads pyarrow, which answers do not need.

    return days_in_order(texts)


def _read_times(texts: Sequence[str]) -> np.ndarray:
    """As dates or as plain numbers, whichever more of the texts are."""
    distinct = {text: place for place, text in enumerate(dict.fromkeys(texts))}
    times = _read_numbers(list(distinct))
    if np.isnan(times).mean() > 0.5:
        times = _read_dates(list(distinct))
    return times[[distinct[text] for text in texts]]


def _mostly_read(numbers: np.ndarray) -> bool:
    return bool(np.isnan(numbers).mean() < 0.2)
