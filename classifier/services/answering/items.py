"""Ways to an item other than typing it: a pasted row, or an example."""

import csv
import random
import re
from collections import Counter

import numpy as np
from django.conf import settings

from classifier.errors import BadInput
from classifier.kinds.base import Value
from classifier.services.arrays.snapshots import Snapshot
from classifier.services.store.schema import Schema
from classifier.values import BLANK_NUMBERS, counted, listed, quote


def example_item(snapshot: Snapshot) -> list[Value]:
    """A blend of a few samples that lie together: plausible, yet seldom a stored sample itself."""
    schema, samples = snapshot.schema, snapshot.samples
    if not len(samples):
        raise BadInput("This dataset has no samples yet to make an example from.")
    drawn, _ = snapshot.take(samples.pick(8, seed=random.getrandbits(32)))
    start = drawn[[random.randrange(len(drawn))]]
    near, _ = snapshot.take(snapshot.classify(start, schema.settings, show=3).neighbours(0)["id"])
    columns = zip(*schema.layout.decode(np.concatenate([start, near])), strict=True)
    return [random.choice([value for value in each if value is not None] or [None]) for each in columns]


def split_row(schema: Schema, text: str) -> list[str]:
    """A text for each feature, from a row of a table, alone or under its headings."""
    lines = [line for line in text.replace("\r", "\n").split("\n") if line.strip()]
    if not 1 <= len(lines) <= 2:
        raise BadInput("Paste one row, or the headings and one row. For more rows, classify a file.")
    readings = [[_cells(line, separator) for line in lines] for separator in _separators_in(lines[0])]
    cells = _by_heading(schema, readings) if len(lines) == 2 else _by_position(schema, readings)
    return ["" if _is_blank(schema, place, cell) else cell for place, cell in enumerate(cells)]


def _separators_in(line: str) -> str:
    """Spreadsheets give tabs. Spaces separate cells only if nothing else does, since a cell may hold them."""
    unquoted = re.sub(r'"[^"]*"', "", line)
    if "\t" in unquoted:
        return "\t"
    return "".join(each for each in ";," if each in unquoted) or "\t "


def _cells(line: str, separator: str) -> list[str]:
    try:
        line = line.strip() if separator == " " else line
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        raise BadInput("This cannot be read as a row of a table.") from None
    # A table may have as many extra columns as features, and a few more for its label, name and key.
    if len(cells) > 3 * settings.LIMITS.features:
        raise BadInput(f"The row has {len(cells):,} values, which is more than any dataset holds.")
    return [cell.strip() for cell in cells]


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
            label_first, label_last = (schema.label(end) is not None for end in (row[0], row[-1]))
            if label_first != label_last:
                return row[1:] if label_first else row[:-1]
    found = max(len(row) for (row,) in readings)
    raise BadInput(
        f"The row has {counted(found, 'value')} for {counted(width, 'feature')}: {listed(schema.names)}. "
        "Paste those alone, or paste the table's headings above the row."
    )


def _is_blank(schema: Schema, place: int, cell: str) -> bool:
    return cell.lower() in BLANK_NUMBERS and schema.kinds[place].vocabulary.code(cell) < 0
