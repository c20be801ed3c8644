"""A dataset's split: from the columns that its users chose, or else from what its samples show."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import orjson

from classifier.knn.quality import relatedness, similarity
from classifier.knn.quality.relatedness import COPIES, ORDER, RUNS, Columns
from classifier.knn.quality.similarity import Rows
from classifier.knn.split import ROWS, Split
from classifier.services.arrays.snapshots import Snapshot
from classifier.services.quality.chronology import read_dates, read_numbers
from classifier.services.quality.split_choice import EXTRA, FEATURE, KEY, NAME, chosen_sources
from classifier.services.quality.tuning_records import Relation, usable_columns
from classifier.services.store.browsing import samples_of
from classifier.tables.headings import Hint
from classifier.values import BLANK_TEXTS, fold

# Before a source: its texts less their last part, as `P17` is of `P17-3`.
STEM = "stem:"
_LAST_PART = re.compile(r"[\W_]+[^\W_]*\W*$|(?<=\d)[^\W\d_]{1,3}\d*$")
_FIRST_TRIED = 30
_ROWS_AT_ONCE = 20_000
_BySource = dict[str, np.ndarray]


class FoundSplit(NamedTuple):
    split: Split
    relation: Relation
    refused: bool = False  # whether the user's choice left nothing to judge by, and was passed over


def find_split(snapshot: Snapshot) -> FoundSplit:
    chosen = chosen_sources(snapshot.schema.dataset)
    if named := bool(chosen.group or chosen.time):
        relation = Relation(chosen.group or "", chosen.time or "")
        if (split := build_split(snapshot, relation)) is not ROWS:
            return FoundSplit(split, relation)
    relation = _detect(snapshot, groups=chosen.group != "", time=chosen.time != "")
    split = build_split(snapshot, relation)
    return FoundSplit(split, Relation() if split is ROWS else relation, refused=named)


def build_split(snapshot: Snapshot, relation: Relation) -> Split:
    """ROWS if the relation is empty, or would leave nothing to judge by."""
    if relation == Relation() or len(snapshot.samples) < 2:
        return ROWS
    ids = snapshot.samples.ids()
    groups = _groups(snapshot, ids, relation.group) if relation.group else None
    times = _times(snapshot, ids, relation.time) if relation.time else None
    labels = np.concatenate([snapshot.samples.take(part)[1] for part in _parts(ids)])
    if times is not None and np.isnan(times).mean() > 0.5:
        return ROWS
    split = Split.of(
        ids, groups=groups, times=times, gap=0 if times is None else relatedness.time_gap(times, labels)
    )
    return split if split.usable else ROWS


def _detect(snapshot: Snapshot, *, groups: bool, time: bool) -> Relation:
    schema = snapshot.schema
    if not (groups or time) or len(snapshot.samples) < relatedness.MIN_SAMPLES:
        return Relation()
    ids, usable, rows = _latest(snapshot)
    at, layout = usable.cumsum() - 1, schema.layout
    features = {
        f"{FEATURE}{feature.pk}": int(at[start])
        for feature, kind, start in zip(schema.features, schema.kinds, layout.starts, strict=True)
        if kind.width == 1 and usable[start]
    }
    proposal = relatedness.detect(
        rows, Columns(features, *_unmeasured(snapshot, ids)), groups=groups, time=time
    )
    if proposal is None:
        return Relation()
    return Relation(time=proposal.source) if proposal.split.kind == "time" else Relation(proposal.source)


def _unmeasured(snapshot: Snapshot, ids: np.ndarray) -> tuple[_BySource, _BySource, _BySource]:
    """The extra columns, names and keys, as the `ids`, `dates` and `counters` of Columns."""
    codes, dates, counters = {}, {}, {}
    sources = [*(f"{EXTRA}{name}" for name in snapshot.schema.dataset.extra_columns), NAME, KEY]
    for source, texts in zip(sources, _stored_texts(snapshot, ids, sources), strict=True):
        if not (filled := [text for text in texts if text][:_FIRST_TRIED]):
            continue
        if _are_dates(source.removeprefix(EXTRA), filled):
            if _mostly_read(times := _read_times(texts)):
                dates[source] = times
            continue
        codes[source] = _codes(texts)
        if _mostly_read(read_numbers(filled)) and _mostly_read(numbers := read_numbers(texts)):
            counters[source] = numbers
        elif len(set(texts)) > 0.9 * len(texts):
            codes[STEM + source] = _codes(_stems(texts))
    return codes, dates, counters


def _are_dates(heading: str, texts: Sequence[str]) -> bool:
    dated = Hint.DATE.fits(heading) or Hint.MOMENT.fits(heading)
    return _mostly_read(read_dates(texts)) or (dated and _mostly_read(read_numbers(texts)))


def _latest(snapshot: Snapshot) -> tuple[np.ndarray, np.ndarray, Rows]:
    """The ids of the samples that are looked at, which of the columns count, and the samples on those."""
    samples, usable = snapshot.samples, usable_columns(snapshot.schema)
    ids = samples.ids()[-similarity.row_limit(len(usable) + len(snapshot.schema.dataset.extra_columns)) :]
    values, labels = snapshot.take(ids)
    return (
        ids,
        usable,
        Rows(
            values[:, usable], labels, snapshot.schema.layout.nominal[usable], whole=len(ids) == len(samples)
        ),
    )


def _groups(snapshot: Snapshot, ids: np.ndarray, source: str) -> np.ndarray | None:
    if source.startswith(FEATURE):
        return _feature_numbers(snapshot, ids, source)[0]
    if source not in (RUNS, COPIES):
        (texts,) = _stored_texts(snapshot, ids, [source.removeprefix(STEM)])
        return _codes(_stems(texts) if source.startswith(STEM) else texts)
    _, usable, rows = _latest(snapshot)
    if source == COPIES:
        return similarity.near_copies(rows) if rows.whole else None
    parts = (ids[start : start + _ROWS_AT_ONCE + 1] for start in range(0, len(ids), _ROWS_AT_ONCE))
    return similarity.runs(np.concatenate([rows.steps(snapshot.take(part)[0][:, usable]) for part in parts]))


def _times(snapshot: Snapshot, ids: np.ndarray, source: str) -> np.ndarray:
    if source == ORDER:
        return np.arange(len(ids), dtype=np.float64)
    if not source.startswith(FEATURE):
        return _read_times(*_stored_texts(snapshot, ids, [source]))
    numbers, texts = _feature_numbers(snapshot, ids, source)
    if not texts:
        return numbers
    return np.append(_read_times(texts), np.nan)[np.nan_to_num(numbers, nan=-1).astype(np.int64)]


def _feature_numbers(snapshot: Snapshot, ids: np.ndarray, source: str) -> tuple[np.ndarray, Sequence[str]]:
    """The feature's first column and, if it holds codes, their texts. All blank if the feature is gone."""
    schema = snapshot.schema
    for feature, kind, start in zip(schema.features, schema.kinds, schema.layout.starts, strict=True):
        if source == f"{FEATURE}{feature.pk}":
            numbers = np.concatenate(
                [snapshot.samples.take(part)[0][:, start].copy() for part in _parts(ids)]
            )
            return numbers, kind.vocabulary.texts if kind.coded else ()
    return np.full(len(ids), np.nan), ()


def _parts(ids: np.ndarray) -> list[np.ndarray]:
    return np.split(ids, range(_ROWS_AT_ONCE, len(ids), _ROWS_AT_ONCE))


def _stored_texts(snapshot: Snapshot, ids: np.ndarray, sources: list[str]) -> list[list[str]]:
    """[source][sample]. A sample that has been deleted since the snapshot is blank."""
    columns = [[""] * len(ids) for _ in sources]
    filled = samples_of(snapshot.schema.dataset).exclude(name="", key="", extra_json="")
    for start, part in zip(range(0, len(ids), _ROWS_AT_ONCE), _parts(ids), strict=True):
        places = {pk: place for place, pk in enumerate(part.tolist(), start)}
        rows = filled.filter(pk__gte=part[0], pk__lte=part[-1]).values_list("pk", "name", "key", "extra_json")
        for pk, name, key, extra_json in rows:
            if pk in places:
                extra = orjson.loads(extra_json or "{}")
                for column, source in zip(columns, sources, strict=True):
                    text = (
                        name
                        if source == NAME
                        else key
                        if source == KEY
                        else extra.get(source[len(EXTRA) :], "")
                    )
                    column[places[pk]] = "" if text in BLANK_TEXTS else text.strip()
    return columns


def _codes(texts: Sequence[str]) -> np.ndarray:
    folded: dict[str, int] = {}
    codes = {text: folded.setdefault(fold(text), len(folded)) if text else np.nan for text in set(texts)}
    return np.array([codes[text] for text in texts], np.float64)


def _stems(texts: Sequence[str]) -> list[str]:
    return [_LAST_PART.sub("", text[:200]) for text in texts]


def _read_times(texts: Sequence[str]) -> np.ndarray:
    """As dates or as plain numbers, whichever more of the texts are."""
    distinct = {text: place for place, text in enumerate(dict.fromkeys(texts))}
    times = read_numbers(list(distinct))
    if np.isnan(times).mean() > 0.5:
        times = read_dates(list(distinct))
    return times[[distinct[text] for text in texts]]


def _mostly_read(numbers: np.ndarray) -> bool:
    return bool(np.isnan(numbers).mean() < 0.2)
