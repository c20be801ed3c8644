"""A planned table's features and label as arrays, with the rows that are at fault."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from classifier.kinds import KINDS
from classifier.kinds.base import Texts
from classifier.kinds.layout import Layout
from classifier.tables.cells.arrow import flags, without_markers
from classifier.tables.cells.markers import BLANK_MARKERS, TEXT_BLANK_MARKERS
from classifier.tables.cells.texts import Coded, look_alikes, read_texts
from classifier.tables.options import ColumnRole
from classifier.tables.parsing.dates import DateReader
from classifier.tables.parsing.marks import settle_marks
from classifier.tables.parsing.text_markers import markers_among
from classifier.tables.parsing.units import in_stored_unit
from classifier.tables.roles.matching import Destination, KnownFeature
from classifier.tables.roles.plan import ColumnPlan
from classifier.tables.table import Column, Table, read_as_numbers
from classifier.tables.wording import quoted
from classifier.values import listed, quote

_MISSING_CODES = (-99, -999, -9999)
_CASE_KEPT = "Case was kept, as it tells values apart (the dataset's admin page can change that),"
_CASE_IGNORED = "Case seems to matter (say so on the dataset's admin page before importing), but is ignored"


class Faults:
    """The first fault of each row. Sentences are made on demand, as a million cells may be bad."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._causes: list[tuple[Column | None, str | dict[int, str]]] = []
        self._cause_of = np.full(len(table), -1, np.int32)
        self.add(None, table.broken)

    def add(
        self, column: Column | None, problem: str | dict[int, str], rows: np.ndarray | None = None
    ) -> None:
        """`problem` is said of the cell in each of `rows`, or is a whole phrase for each row."""
        rows = np.fromiter(problem, np.intp) if rows is None else rows
        self._cause_of[rows[self._cause_of[rows] < 0]] = len(self._causes)
        self._causes.append((column, problem))

    @property
    def found(self) -> np.ndarray:
        return self._cause_of >= 0

    def describe(self, row: int) -> str:
        """Empty for a sound row."""
        if self._cause_of[row] < 0:
            return ""
        column, problem = self._causes[self._cause_of[row]]
        place = f"Line {self._table.lines[row]}" + (f", column {quote(column.name)}" if column else "")
        if isinstance(problem, dict):
            return f"{place}: {problem[row]}."
        return f"{place}: {quote(column.text(row) if column else '')} {problem}."


@dataclass
class Parsed:
    """Every row, bad ones too. `features` go with the plan's: coded texts, or stored numbers with a row each.

    A label column gives `labels` or, where a number is predicted, `numbers` with NaN for a blank.
    """

    features: list[np.ndarray | Coded]
    labels: Coded | None
    faults: Faults
    blanks: list[str]
    decimal: str
    replacing: bool  # whether the file is to replace a dataset's samples
    messages: list[str] = field(default_factory=list)
    texts: dict[int, list[str | None]] = field(default_factory=dict)  # by place among `features`
    numbers: np.ndarray | None = None

    def stored(self, layout: Layout, places: Sequence[int]) -> tuple[np.ndarray, Texts]:
        """As items for a dataset, among whose features these have `places`. A row at fault is all blank."""
        bad = self.faults.found
        stored = np.full((len(bad), layout.stored.width), np.nan)
        for place, read in zip(places, self.features, strict=True):
            if isinstance(read, Coded):
                read = np.asarray(layout.kinds[place].encode([*read.texts, None]))[read.codes]
            if layout.kinds[place].settled:
                stored[:, layout.stored.columns(place)] = read.reshape(len(bad), -1)
        stored[bad] = np.nan
        texts: Texts = {int(layout.starts[place]): [None] * len(bad) for place in layout.textual}
        for at, column in self.texts.items():
            cells = zip(column, bad.tolist(), strict=True)
            texts[int(layout.starts[places[at]])] = [None if is_bad else text for text, is_bad in cells]
        return stored, texts


def parse(plan: ColumnPlan, destination: Destination | None) -> Parsed:
    table = plan.table
    given = {*table.columns[0].blanks, *(destination.blanks if destination else ())}
    numeric = plan.numeric
    for column in numeric:
        column.blanks = sorted(marker for marker in given if marker.lower() not in BLANK_MARKERS)
    read_as_numbers(numeric, len(table))
    remembered = destination.decimal_mark(table.delimiter) if destination else ""
    decimal = settle_marks(table, numeric, remembered=remembered)
    blanks = given | {"NA" for column in numeric if "NA" in column.numbers.markers}
    replacing = bool(destination and destination.replacing)
    parsed = Parsed([], None, Faults(table), sorted(blanks), decimal or remembered, replacing)
    notes: defaultdict[str, list[str]] = defaultdict(list)
    dates = DateReader(plan, destination, parsed.blanks)
    for column in plan.having(*KINDS, ColumnRole.LABEL):
        choice = plan.choices[column]
        known = destination.features[choice.feature] if destination and choice.feature is not None else None
        if choice.role == ColumnRole.LABEL and plan.label_kind == "number":
            parsed.numbers = _numbers(
                column, plan, destination.number_label if destination else None, parsed, notes
            )
        elif choice.role == ColumnRole.LABEL:
            choice.keep_case = destination.label_keep_case if destination else choice.keep_case
            labels = destination.labels if destination else None
            parsed.labels = _texts(column, plan, labels, parsed, notes)
        elif choice.role == ColumnRole.NUMERIC:
            parsed.features.append(_numbers(column, plan, known, parsed, notes))
        elif choice.role == ColumnRole.NOMINAL:
            choice.keep_case = known.kind.vocabulary.keep_case if known else choice.keep_case
            parsed.features.append(_texts(column, plan, known.texts if known else None, parsed, notes))
        elif choice.role == ColumnRole.DATE:
            parsed.features.append(_dates(column, dates, parsed, notes))
        else:
            parsed.features.append(_by_kind(column, plan, known, parsed))
    parsed.messages[:0] = [f"{note} in {quoted(names)}." for note, names in notes.items()]
    return parsed


def _by_kind(column: Column, plan: ColumnPlan, known: KnownFeature | None, parsed: Parsed) -> np.ndarray:
    """For a kind whose cells are written in files just as they are typed."""
    choice, kind = plan.choices[column], KINDS[plan.choices[column].role]
    # A dash or `null` may be all that someone wrote.
    markers = {each for each in TEXT_BLANK_MARKERS if not plan.table.means_literally(each)}
    cells = without_markers(column.trimmed, {*parsed.blanks, *(markers if kind.textual else BLANK_MARKERS)})
    options = (known.kind.stored_options if known else {}) | choice.options
    choice.options |= kind(options).options_for(cells)
    read = kind(options | choice.options).read(cells)
    parsed.faults.add(column, read.problems)
    if read.texts is not None:
        parsed.texts[len(parsed.features)] = read.texts
    return read.stored


def _dates(column: Column, dates: DateReader, parsed: Parsed, notes: dict[str, list[str]]) -> np.ndarray:
    cells, said = dates.read(column)
    parsed.faults.add(column, cells.problems)
    for note in said:
        notes[note].append(column.name)
    return cells.stored


def _numbers(
    column: Column,
    plan: ColumnPlan,
    feature: KnownFeature | None,
    parsed: Parsed,
    notes: dict[str, list[str]],
) -> np.ndarray:
    if feature and not feature.largest > 1 and len(column.numbers.bad):
        _read_truths_as_numbers(column, notes)
    numbers, choice = column.numbers, plan.choices[column]
    values, choice.sign, scaled = numbers.values, numbers.unit, ""
    if feature:
        values, choice.sign, scaled = in_stored_unit(column, feature, in_workbook=bool(plan.table.sheet))
    if len(numbers.bad):
        comma = " with a decimal comma" if numbers.mark == "," else ""
        like = f" like the others, which are in {numbers.unit}" if numbers.unit else ""
        parsed.faults.add(column, f"is not a finite number{comma}{like}", numbers.bad)
    said = [f"{quote(marker)} was read as a blank" for marker in numbers.markers]
    if scaled or numbers.notes:
        said += [scaled] if scaled else numbers.notes
    elif numbers.unit:
        said.append(f"The sign {quote(numbers.unit)} was dropped, and the numbers kept as written,")
    if (least := np.fmin.reduce(values)) in _MISSING_CODES and not ((values < 0) & (values > least)).any():
        said.append(f"{least:.0f} may stand for a blank (option: blank), but was read as a number")
    said += ["Commas were read as decimal marks"] * (numbers.mark == ",")
    said += ["Thousands separators were dropped"] * numbers.grouped
    for note in said:
        notes[note].append(column.name)
    return values


def _read_truths_as_numbers(column: Column, notes: dict[str, list[str]]) -> None:
    """One program saves a column as 1 and 0, and the next as TRUE and FALSE."""
    truths = pc.index_in(pc.utf8_lower(column.trimmed), pa.array(["false", "true"]))
    if truths.null_count < len(truths):
        column.replace_cells(pc.coalesce(truths.cast(pa.string()), column.cells))
        notes["TRUE and FALSE were read as 1 and 0"].append(column.name)


def _texts(
    column: Column, plan: ColumnPlan, known: Sequence[str] | None, parsed: Parsed, notes: dict[str, list[str]]
) -> Coded:
    choice = plan.choices[column]
    blanks, errors = markers_among(column, plan.table, known, is_label=choice.role == ColumnRole.LABEL)
    coded = read_texts(
        column.cells,
        blanks={*parsed.blanks, *blanks},
        known=known or (),
        keep_case=choice.keep_case,
        replacing=parsed.replacing,
    )
    choice.keep_case = coded.keep_case
    if coded.case_matters:
        notes[_CASE_KEPT if coded.keep_case else _CASE_IGNORED].append(column.name)
    if errors := errors.difference(parsed.blanks):
        rows = np.flatnonzero(flags(pc.is_in(column.trimmed, pa.array(errors))))
        parsed.faults.add(column, "is a spreadsheet's error, not a value", rows)
    if "NA" in coded.texts and known is None:
        notes["“NA” may stand for a blank (option: blank), but was read as a value"].append(column.name)
    parsed.faults.add(column, coded.refused)
    for marker in coded.markers:
        notes[f"{quote(marker)} was read as a blank"].append(column.name)
    parsed.messages += _of_spellings(column, coded, () if parsed.replacing else known or ())
    return coded


def _of_spellings(column: Column, coded: Coded, known: Sequence[str]) -> Iterator[str]:
    """Those that were merged, and those that only look like another in the file or in the dataset."""
    if coded.merged:
        pairs = [f"{quote(spelling)} as {quote(kept)}" for spelling, kept in coded.merged.items()]
        yield f"In {quote(column.name)}, spellings were merged: {listed(pairs, 100)}."
    stored, alike = set(known), look_alikes([*known, *coded.texts], keep_case=coded.keep_case)
    if pairs := [f"{quote(one)} and {quote(other)}" for one, other in alike if other not in stored]:
        yield f"In {quote(column.name)}, these look alike but were kept apart: {'; '.join(pairs[:8])}."
