"""Reading a file as a new dataset would, without a database."""

import io
import math
import tempfile
from contextlib import contextmanager
from inspect import signature
from pathlib import Path
from types import SimpleNamespace

import xlsxwriter

from classifier.limits import Limits
from classifier.tables.options import ReadOptions, RoleOptions
from classifier.tables.parsing.samples import read_samples
from classifier.tables.reader import read_table
from classifier.tables.roles.proposing import propose_roles


@contextmanager
def saved(content):
    with tempfile.NamedTemporaryFile() as file:
        file.write(content.encode() if isinstance(content, str) else content)
        file.flush()
        yield Path(file.name)


def table_of(content, *, limits=None, preview=False, known=(), **options):
    with saved(content) as path:
        return read_table(path, ReadOptions(**options), limits or Limits(), known=known, preview=preview)


def cells_of(table):
    return [list(row) for row in zip(*(column.cells.to_pylist() for column in table.columns), strict=True)]


def read(content, *, skip_bad_rows=False, **options):
    """The label is the last column unless given. Each of `rows` is a sample's values and then its label."""
    reading = {name: options.pop(name) for name in signature(ReadOptions).parameters if name in options}
    table = table_of(content, **reading)
    plan = propose_roles(table, RoleOptions(**{"label": f"#{len(table.columns)}"} | options))
    samples = read_samples(plan, None, skip_bad_rows=skip_bad_rows)

    def shown(at, value):
        if math.isnan(value):
            return None
        return samples.categories[at][int(value)] if at in samples.categories else value

    return SimpleNamespace(
        roles={column.name: plan.choices[column].role for column in table.columns},
        rows=[
            [*(shown(at, value) for at, value in enumerate(values)), samples.labels.texts[code]]
            for values, code in zip(samples.values.tolist(), samples.labels.codes, strict=True)
        ],
        said=" ".join(samples.messages),
        samples=samples,
    )


def column(cells, name="x", **options):
    """One column's role and values, in a table with a second feature and a label."""
    lines = [f"{cell}\t{at * 7 % 5}.5\t{'pq'[at * at % 7 % 2]}\n" for at, cell in enumerate(cells)]
    found = read(f"{name}\tother\tkind\n" + "".join(lines), **options)
    is_feature = found.roles[name] in ("numeric", "nominal")
    return SimpleNamespace(
        role=found.roles[name], values=[row[0] for row in found.rows] if is_feature else None, said=found.said
    )


def workbook(*sheets, at=(0, 0), edit=None):
    """Each sheet is a list of rows. `edit(book)` may add to them."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "yyyy-mm-dd"}) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(at[0] + number, at[1], row)
        if edit:
            edit(book)
    return file.getvalue()
