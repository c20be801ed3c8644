"""A planned table as samples, wholly checked before any of it is stored."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from classifier.errors import BadInput
from classifier.kinds import KINDS
from classifier.kinds.layout import Spans
from classifier.tables.cells.arrow import flags
from classifier.tables.cells.texts import BLANK, Coded
from classifier.tables.options import ColumnRole
from classifier.tables.parsing.columns import Faults, Parsed, parse
from classifier.tables.roles.matching import Destination, require_features
from classifier.tables.roles.plan import ColumnPlan
from classifier.tables.table import Column
from classifier.tables.wording import on_lines
from classifier.values import MAX_EXTRA_TEXT, MAX_TEXT, counted, quote, tidy

LISTED_FAULTS = 20
COPIED_ROWS = 4096


class LazyList(Sequence[Any]):
    """Arrow data that becomes Python's a slice at a time."""

    def __init__(self, data: pa.ChunkedArray | pa.Table) -> None:
        self._data = data

    def __len__(self) -> int:
        return len(self._data)

    def __getitem__(self, part: Any) -> Any:
        return self._data[part].to_pylist() if isinstance(part, slice) else self[part : part + 1][0]


class KeyLookup(Protocol):
    """The keys of the samples that a file may update."""

    def resolve(self, keys: pa.ChunkedArray) -> pa.ChunkedArray:
        """The file's keys, spelled as the dataset has them."""

    def has(self, keys: pa.ChunkedArray) -> np.ndarray: ...


@dataclass
class ParsedSamples:
    """`values` [n, column] are stored numbers, with NaN for a blank; a nominal value indexes `categories`.

    All labels are BLANK in a file that only updates samples and has no column for them. They are too where
    a number is predicted: `numbers` then has them, with NaN for BLANK.
    """

    values: np.ndarray
    sources: list[Column]  # by column
    categories: dict[int, list[str]]
    texts: dict[int, list[str | None]]
    labels: Coded
    numbers: np.ndarray | None
    names: LazyList | None
    keys: LazyList | None
    extras: LazyList | None
    lines: np.ndarray
    skipped: int
    blanks: list[str]
    decimal: str
    messages: list[str]


def read_samples(
    plan: ColumnPlan, destination: Destination | None, *, skip_bad_rows: bool, stored: KeyLookup | None = None
) -> ParsedSamples:
    """Uses up the table: its features and label give up their text, to make room for the values.

    Given the `stored` keys, a file may lack the label or the features, if each row updates a sample.
    """
    if stored is None:
        _require_whole_samples(plan, destination)
    parsed, name = parse(plan, destination), plan.only(ColumnRole.NAME)
    labels = parsed.labels or Coded(np.full(len(plan.table), BLANK, np.int32), [])
    unlabelled = _unlabelled(plan, parsed)
    names = _checked(name, MAX_TEXT, parsed.faults) if name else None
    extras = {name: _checked(column, MAX_EXTRA_TEXT, parsed.faults) for name, column in plan.extras.items()}
    keys = _keys(plan, parsed.faults, ~unlabelled, stored) if plan.keys else None
    keep, messages = _rows_to_keep(plan, parsed, unlabelled, skip_bad_rows=skip_bad_rows)
    _release_cells(plan)
    kept = [each.of_rows(keep) if isinstance(each, Coded) else each for each in parsed.features]
    blocks = [_block(each, keep) for each in kept]
    spans = Spans([block.shape[1] for block in blocks])
    features, starts = plan.features, spans.starts.tolist()
    numbers = np.full(len(keep), np.nan) if parsed.numbers is None else parsed.numbers

    def rows(data: pa.ChunkedArray | pa.Table | None) -> LazyList | None:
        return None if data is None else LazyList(data if keep.all() else data.filter(keep))

    return ParsedSamples(
        values=_matrix(blocks, int(keep.sum()), spans.width),
        sources=[features[at] for at in spans.places],
        categories={starts[at]: each.texts for at, each in enumerate(kept) if isinstance(each, Coded)},
        texts={starts[at]: list(compress(texts, keep)) for at, texts in parsed.texts.items()},
        labels=labels.of_rows(keep),
        numbers=numbers[keep] if plan.label_kind == "number" else None,
        names=rows(names),
        keys=rows(keys),
        extras=rows(pa.table(extras) if extras else None),
        lines=plan.table.lines[keep],
        skipped=int((~keep).sum()),
        blanks=parsed.blanks,
        decimal=parsed.decimal,
        messages=[*plan.table.messages, *plan.decisions(), *parsed.messages, *messages],
    )


def _release_cells(plan: ColumnPlan) -> None:
    """The other columns are copied: their chunks lie among the freed ones, and would keep those pages too."""
    parsed = set(plan.having(*KINDS, ColumnRole.LABEL))
    for column in plan.table.columns:
        if column in parsed:
            column.release()
        else:
            column.cells = column.written = pa.chunked_array([column.cells.combine_chunks()])
    pa.default_memory_pool().release_unused()


def _unlabelled(plan: ColumnPlan, parsed: Parsed) -> np.ndarray:
    """The rows whose label is a blank, and not a bad cell."""
    blank, bad = np.zeros(len(plan.table), bool), []
    if parsed.labels:
        blank, bad = parsed.labels.codes < 0, list(parsed.labels.refused)
    elif parsed.numbers is not None:
        blank, bad = np.isnan(parsed.numbers), plan.having(ColumnRole.LABEL)[0].numbers.bad.tolist()
    blank[[*bad, *plan.table.broken]] = False
    return blank


def _require_whole_samples(plan: ColumnPlan, destination: Destination | None) -> None:
    if destination:
        require_features(plan, destination)
    elif not plan.features:
        why = " ".join(plan.decisions())
        raise BadInput(f"No column is left to measure (options: numeric, nominal, text). {why}".strip())
    if not plan.only(ColumnRole.LABEL):
        raise BadInput(f"Say which column holds the labels. {plan.table.describe_columns()}", field="label")


def _block(read: np.ndarray | Coded, keep: np.ndarray) -> np.ndarray:
    """[row, stored column]. Coded texts have only the rows to keep already."""
    if isinstance(read, Coded):
        return np.where(read.codes < 0, np.nan, read.codes)[:, None]
    return read.reshape(len(keep), -1)[slice(None) if keep.all() else keep]


def _matrix(columns: list[np.ndarray], rows: int, width: int) -> np.ndarray:
    values = np.empty((rows, width))
    # In runs of rows that fit the processor's cache: three times as fast as column by column.
    for start in range(0, len(values) if columns else 0, COPIED_ROWS):
        part = slice(start, start + COPIED_ROWS)
        np.concatenate([column[part] for column in columns], axis=1, out=values[part])
    return values


def _checked(column: Column, limit: int, faults: Faults) -> pa.ChunkedArray:
    texts = column.trimmed
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        texts = pa.chunked_array(
            [[tidy(text) for text in chunk.to_pylist()] for chunk in texts.chunks], pa.string()
        )
    too_long = flags(pc.greater(pc.utf8_length(texts), limit))
    faults.add(column, f"is longer than {limit:,} characters", np.flatnonzero(too_long))
    faults.add(column, "holds a NUL character", np.flatnonzero(flags(pc.match_substring(texts, "\x00"))))
    return texts


def joined_key(parts: Sequence[pa.ChunkedArray]) -> pa.ChunkedArray:
    """One key a row from its columns' texts, and empty where all of them are."""
    if len(parts) == 1:
        return parts[0]
    escaped = [pc.replace_substring_regex(part, r"([\\|])", r"\\\1") for part in parts]
    keys = pc.binary_join_element_wise(*escaped, "|")
    return pc.if_else(pc.equal(keys, "|" * (len(parts) - 1)), "", keys)


def _keys(plan: ColumnPlan, faults: Faults, wanted: np.ndarray, stored: KeyLookup | None) -> pa.ChunkedArray:
    keys, first = joined_key([_checked(column, MAX_TEXT, faults) for column in plan.keys]), plan.keys[0]
    too_long = np.flatnonzero(flags(pc.greater(pc.utf8_length(keys), MAX_TEXT)))
    faults.add(first, f"starts a key longer than {MAX_TEXT} characters", too_long)
    if stored:
        # A key that is at fault may hold a character that no database takes.
        keys = stored.resolve(pc.if_else(pa.array(faults.found), "", keys))
    rows = np.flatnonzero(flags(pc.not_equal(keys, "")) & wanted & ~faults.found)
    faults.add(first, dict(_repeated_keys(keys.take(rows), rows, plan.table.lines)))
    if stored and not (plan.features and plan.only(ColumnRole.LABEL)):
        lacking = "the label" if plan.features else "any feature"
        problem = f"is no sample's key, and a file without {lacking} cannot add a sample"
        faults.add(first, problem, np.flatnonzero(~stored.has(keys)))
    return keys


def _repeated_keys(keys: pa.ChunkedArray, rows: np.ndarray, lines: np.ndarray) -> Iterator[tuple[int, str]]:
    """Two rows with one key would be one sample, and the other would be lost."""
    firsts = pc.index_in(keys, keys).to_numpy() if len(rows) else rows
    repeats = np.flatnonzero(firsts != np.arange(len(rows)))
    for at, key in zip(repeats.tolist(), keys.take(repeats).to_pylist(), strict=True):
        yield int(rows[at]), f"the key {quote(key)} is on line {lines[rows[firsts[at]]]} too"


def _rows_to_keep(
    plan: ColumnPlan, parsed: Parsed, unlabelled: np.ndarray, *, skip_bad_rows: bool
) -> tuple[np.ndarray, list[str]]:
    bad = parsed.faults.found & ~unlabelled
    bad_rows, lines = np.flatnonzero(bad), plan.table.lines
    described = [parsed.faults.describe(row) for row in bad_rows[:LISTED_FAULTS].tolist()]
    keep = ~(bad | unlabelled)
    if described and not (skip_bad_rows and keep.any()):
        advice = "" if skip_bad_rows else " Correct the file, or leave such rows out (option: skip_bad_rows)."
        if any(len(column.numbers.bad) > 1 for column in plan.numeric):
            advice += " If a text there stands for no value, say so (option: blank)."
        total = f" {len(bad_rows):,} rows are bad in all." if len(bad_rows) > 3 else ""
        raise BadInput(f"{' '.join(described[:3])}{total} Nothing was stored.{advice}", field="file")
    if not keep.any():
        raise BadInput("No row has a label. Nothing was stored.", field="label")
    messages = [f"Skipped. {sentence}" for sentence in described]
    if len(bad_rows) > LISTED_FAULTS:
        messages.append(f"Skipped as bad too: {on_lines(lines[bad_rows[LISTED_FAULTS:]].tolist())}.")
    if unlabelled.any():
        count = counted(int(unlabelled.sum()), "row")
        messages.append(f"Skipped {count} with no label: {on_lines(lines[unlabelled].tolist())}.")
    return keep, messages
