"""A stored dataset's split, which may go by its extra columns, names and keys as well as its features."""

import re
from collections.abc import Sequence

import numpy as np
import orjson

from classifier.knn.quality.labelled import Labelled
from classifier.knn.quality.split_finding import BySource, FoundSplit, Relation, SplitFinder
from classifier.knn.split import Split
from classifier.services.arrays.snapshots import Snapshot
from classifier.services.quality.chronology import read_dates
from classifier.services.quality.split_choice import EXTRA, FEATURE, KEY, NAME, chosen_sources
from classifier.services.quality.tuning_records import usable_columns
from classifier.services.store.browsing import samples_of
from classifier.tables.headings import Hint
from classifier.values import BLANK_TEXTS, fold

# Before a source: its texts less their last part, as `P17` is of `P17-3`.
STEM = "stem:"
_LAST_PART = re.compile(r"[\W_]+[^\W_]*\W*$|(?<=\d)[^\W\d_]{1,3}\d*$")
_PLAIN_NUMBER = re.compile(r"-?\d{1,30}(\.\d+)?")
_FIRST_TRIED = 30
_ROWS_AT_ONCE = 20_000


def labelled(snapshot: Snapshot) -> Labelled:
    schema = snapshot.schema
    return Labelled(snapshot.samples, schema.layout, schema.label_kind.rank)


def find_split(snapshot: Snapshot) -> FoundSplit:
    chosen = chosen_sources(snapshot.schema.dataset)
    return _StoredColumns(snapshot).find(chosen.group, chosen.time)


def build_split(snapshot: Snapshot, relation: Relation) -> Split:
    return _StoredColumns(snapshot).build(relation)


class _StoredColumns(SplitFinder):
    def __init__(self, snapshot: Snapshot):
        schema, self._dataset = snapshot.schema, snapshot.schema.dataset
        sources = [f"{FEATURE}{feature.pk}" for feature in schema.features]
        super().__init__(
            labelled(snapshot), usable_columns(schema), sources, len(self._dataset.extra_columns)
        )

    def unmeasured(self, ids: np.ndarray) -> tuple[BySource, BySource, BySource]:
        codes, dates, counters = {}, {}, {}
        sources = [*(f"{EXTRA}{name}" for name in self._dataset.extra_columns), NAME, KEY]
        for source, texts in zip(sources, self._unmeasured_texts(ids, sources), strict=True):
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
            return self._unmeasured_texts(ids, [source])[0]
        layout, place = self.data.layout, self.places.get(source)
        if place not in layout.textual:
            return None
        return [text or "" for text in self.data.texts(ids)[int(layout.starts[place])]]

    def _unmeasured_texts(self, ids: np.ndarray, sources: list[str]) -> list[list[str]]:
        """[source][sample]. A sample that has been deleted since the snapshot is blank."""
        columns = [[""] * len(ids) for _ in sources]
        filled = samples_of(self._dataset).exclude(name="", key="", extra_json="")
        for start in range(0, len(ids), _ROWS_AT_ONCE):
            part = ids[start : start + _ROWS_AT_ONCE].tolist()
            places = {pk: place for place, pk in enumerate(part, start)}
            rows = filled.filter(pk__range=(part[0], part[-1])).values_list("pk", "name", "key", "extra_json")
            for pk, name, key, extra_json in rows:
                if pk in places:
                    own, extra = {NAME: name, KEY: key}, orjson.loads(extra_json or "{}")
                    for column, source in zip(columns, sources, strict=True):
                        text = own[source] if source in own else extra.get(source[len(EXTRA) :], "")
                        column[places[pk]] = "" if text in BLANK_TEXTS else text.strip()
        return columns


def _are_dates(heading: str, texts: Sequence[str]) -> bool:
    dated = Hint.DATE.fits(heading) or Hint.MOMENT.fits(heading)
    return _mostly_read(read_dates(texts)) or (dated and _mostly_read(_read_numbers(texts)))


def _codes(texts: Sequence[str]) -> np.ndarray:
    folded: dict[str, int] = {}
    codes = {text: folded.setdefault(fold(text), len(folded)) if text else np.nan for text in set(texts)}
    return np.array([codes[text] for text in texts], np.float64)


def _stems(texts: Sequence[str]) -> list[str]:
    return [_LAST_PART.sub("", text[:200]) for text in texts]


def _read_numbers(texts: Sequence[str]) -> np.ndarray:
    return np.array([float(text) if _PLAIN_NUMBER.fullmatch(text) else np.nan for text in texts])


def _read_times(texts: Sequence[str]) -> np.ndarray:
    """As dates or as plain numbers, whichever more of the texts are."""
    distinct = {text: place for place, text in enumerate(dict.fromkeys(texts))}
    times = _read_numbers(list(distinct))
    if np.isnan(times).mean() > 0.5:
        times = read_dates(list(distinct))
    return times[[distinct[text] for text in texts]]


def _mostly_read(numbers: np.ndarray) -> bool:
    return bool(np.isnan(numbers).mean() < 0.2)
