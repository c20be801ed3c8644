"""Ways to an item other than typing it: a pasted row, or an example."""

import csv
import random
import re
from collections import Counter
from collections.abc import Collection
from itertools import islice
from typing import Any

from django.conf import settings
from msgspec import convert

from classifier.errors import BadInput
from classifier.kinds.base import Kind, Value
from classifier.kinds.text import Text
from classifier.kinds.vector import Vector
from classifier.models import Dataset
from classifier.services.answering.models import model_of
from classifier.services.arrays.snapshots import Snapshot
from classifier.services.store.schema import Schema
from classifier.tables.cells.markers import BLANK_MARKERS, TEXT_BLANK_MARKERS
from classifier.tables.profile import Profile
from classifier.values import counted, listed, quote

# A vector is one cell, quoted or not.
_QUOTED = re.compile(r'"[^"]*"')
_QUOTED_OR_VECTOR = re.compile(r'"[^"]*"|\[[-+.,\s0-9eE]*+\]')


def example_item(snapshot: Snapshot) -> list[Value]:
    """A blend of a few samples that lie together: plausible, yet seldom a stored sample itself."""
    schema, samples = snapshot.schema, snapshot.samples
    if not len(samples):
        raise BadInput("This dataset has no samples yet to make an example from.")
    start = [random.choice(samples.pick(8, seed=random.getrandbits(32)))]
    model = model_of(snapshot, evaluation_stamp="")
    near = model.classify(samples.take(start)[0], show=3).neighbours(0)["id"]
    columns = zip(*snapshot.values([*start, *near]), strict=True)
    item = [random.choice([value for value in each if value is not None] or [None]) for each in columns]
    for place in schema.layout.textual:
        item[place] = _without_a_word(item[place])
    return item


def _without_a_word(text: Any) -> str | None:
    """Texts cannot be blended, and a stored one would be its own answer."""
    if len(words := (text or "").split(" ")) < 5:
        return text
    del words[min(range(len(words)), key=lambda at: len(words[at]))]
    return " ".join(words)


def split_row(schema: Schema, text: str) -> list[str]:
    """A text for each feature, from a row of a table, alone or under its headings."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    try:
        cells = _split(schema, text)
    except BadInput:
        # The only feature's own text or numbers need not be a row at all.
        if len(schema.kinds) > 1 or not isinstance(schema.kinds[0], Text | Vector) or not text.strip():
            raise
        cells = [text.strip()]
    profile = Dataset.every.values_list("import_profile", flat=True).get(pk=schema.dataset.pk)
    markers = BLANK_MARKERS | {marker.lower() for marker in convert(profile, Profile).blanks}
    return [
        "" if _is_blank(kind, cell, markers) else cell for kind, cell in zip(schema.kinds, cells, strict=True)
    ]


def _split(schema: Schema, text: str) -> list[str]:
    if any(isinstance(kind, Vector) for kind in schema.kinds):
        text = _QUOTED_OR_VECTOR.sub(lambda found: '"' + found[0].strip('"') + '"', text)
    separators = _separators_in(text, spaces=not schema.layout.textual)
    readings = [_rows(text, separator) for separator in separators]
    lines = min(map(len, readings))
    if not 1 <= lines <= 2:
        raise BadInput("Paste one row, or the headings and one row. For more rows, classify a file.")
    readings = [rows for rows in readings if len(rows) == lines]
    return _by_heading(schema, readings) if lines == 2 else _by_position(schema, readings)


def _separators_in(text: str, *, spaces: bool) -> str:
    """Spreadsheets give tabs. Spaces separate cells only if nothing else does, since a cell may hold them."""
    first_line = next((line for line in _QUOTED.sub('""', text).split("\n") if line.strip()), "")
    if "\t" in first_line:
        return "\t"
    return "".join(each for each in ";," if each in first_line) or "\t" + " " * spaces


def _rows(text: str, separator: str) -> list[list[str]]:
    """The first three that hold anything. A quoted cell may run over several lines."""
    lines = (line.strip() if separator == " " else line for line in text.split("\n"))
    read = csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True)
    try:
        rows = list(islice((row for row in read if "".join(row).strip()), 3))
    except csv.Error:
        raise BadInput("This cannot be read as a row of a table.") from None
    # A table may have as many extra columns as features, and a few more for its label, name and key.
    if (widest := max(map(len, rows), default=0)) > 3 * settings.LIMITS.features:
        raise BadInput(f"The row has {widest:,} values, which is more than any dataset holds.")
    return [[cell.strip() for cell in row] for row in rows]


def _by_heading(schema: Schema, readings: list[list[list[str]]]) -> list[str]:
    headings, row = max(readings, key=lambda each: sum(schema.place(name) is not None for name in each[0]))
    places = [schema.place(heading) for heading in headings]
    known = [place for place in places if place is not None]
    if not known:
        raise BadInput(f"The first of two lines must name features: {listed(schema.names)}.")
    ((commonest, times),) = Counter(known).most_common(1)
    if times > 1:
        raise BadInput(f"The headings name {quote(schema.names[commonest])} twice.")
    if len(row) != len(headings):
        raise BadInput(f"The row has {counted(len(row), 'value')} for {counted(len(headings), 'heading')}.")
    cells = dict(zip(places, row, strict=True))
    return [cells.get(place, "") for place in range(len(schema.features))]


def _by_position(schema: Schema, readings: list[list[list[str]]]) -> list[str]:
    width = len(schema.features)
    for (row,) in readings:
        if len(row) == width:
            return row
        if len(row) == width + 1:
            label_first, label_last = _is_label(schema, row[0], row[1:]), _is_label(schema, row[-1], row[:-1])
            if label_first != label_last:
                return row[1:] if label_first else row[:-1]
    found = max(len(row) for (row,) in readings)
    raise BadInput(
        f"The row has {counted(found, 'value')} for {counted(width, 'feature')}: {listed(schema.names)}. "
        "Paste those alone, or paste the table's headings above the row."
    )


def _is_label(schema: Schema, cell: str, others: list[str]) -> bool:
    """Any number could be the label, so there it is the other cells that must fit their features."""
    if not schema.dataset.predicts_number:
        return schema.label(cell) is not None
    try:
        schema.label_kind.parse(cell)
        pairs = zip(schema.kinds, others, strict=True)
        given = [(kind, other) for kind, other in pairs if not _is_blank(kind, other, BLANK_MARKERS)]
        return all(
            kind.vocabulary.code(other) >= 0 if kind.coded else kind.parse(other) is not None
            for kind, other in given
        )
    except BadInput:
        return False


def _is_blank(kind: Kind, cell: str, markers: Collection[str]) -> bool:
    if kind.textual:
        return cell in TEXT_BLANK_MARKERS
    return cell.lower() in markers and kind.vocabulary.code(cell) < 0
