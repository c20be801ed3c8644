"""Reading a file as a new dataset would, without a database."""

import io
import tempfile
from contextlib import contextmanager
from inspect import signature
from pathlib import Path
from types import SimpleNamespace

import xlsxwriter

from classifier.kinds import KINDS
from classifier.kinds.vocabulary import Vocabulary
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

    features = [_values(plan, samples, column) for column in plan.features]
    labels = samples.numbers.tolist() if plan.label_kind == "number" else _labels(samples)
    return SimpleNamespace(
        plan=plan,
        roles={column.name: plan.choices[column].role for column in table.columns},
        rows=[list(row) for row in zip(*features, labels, strict=True)],
        said=" ".join(samples.messages),
        samples=samples,
    )


def _labels(samples):
    return [samples.labels.texts[code] for code in samples.labels.codes]


def _values(plan, samples, column):
    choice, first = plan.choices[column], samples.sources.index(column)
    kind = KINDS[choice.role](choice.options, Vocabulary(samples.categories.get(first, ())))
    return samples.texts.get(first) or kind.decode(samples.values[:, first : first + kind.stored_width])


def column(cells, name="x", **options):
    """One column's role and values, in a table with a second feature and a label."""
    lines = [f"{cell}\t{at * 7 % 5}.5\t{'pq'[at * at % 7 % 2]}\n" for at, cell in enumerate(cells)]
    found = read(f"{name}\tother\tkind\n" + "".join(lines), **options)
    is_feature = found.roles[name] in KINDS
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
