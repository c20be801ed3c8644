"""From a grid of cells to a table: titles, the header, empty rows and columns, totals and footnotes."""

from collections.abc import Collection
from dataclasses import fields
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from classifier.errors import BadInput
from classifier.tables.cells.arrow import flags, has_text, may_hold
from classifier.tables.formats.dialect import usual
from classifier.tables.formats.grid import Grid, Source
from classifier.tables.framing.descriptions import declared_roles
from classifier.tables.framing.layout import Layout, TopRows, filled, is_figure
from classifier.tables.framing.summaries import summary_rows
from classifier.tables.headings import Hint, joined, made_unique, shortened, stand_in
from classifier.tables.table import Column, Table
from classifier.tables.wording import on_lines, quoted
from classifier.tables.writing.writers import unguarded
from classifier.values import check_text, counted, quote, tidy

HEAD_CELLS = 40_000
FOOT_ROWS = 10
# The end of a code fence, and DOS's end-of-file character.
_END_MARKS = ("```", "\x1a")


def frame(grid: Grid, *, header: bool | None, known: Collection[str], least_columns: int) -> Table:
    _drop(grid, _rows_like(grid, [""] * len(grid.columns)))
    if not len(grid.lines):
        raise BadInput("The file has no rows.")
    names = grid.names or _take_header(grid, header, known)
    if not grid.names:
        _drop_footer(grid)
        _leave_out(grid, summary_rows(grid), "totals or other summaries of the rows above")
    if not len(grid.lines):
        raise BadInput("The file has a header but no rows below it (option: header).")
    width = _width(grid, names)
    broken = _broken_rows(grid, width, may_be_short=_omits_empty_ends(grid, width))
    columns = _columns(grid, names, _kept_columns(grid, names, width, least_columns))
    if grid.delimiter:
        _unguard(columns, grid.messages)
    source = {field.name: getattr(grid, field.name) for field in fields(Source)}
    short_header = names is not None and _lacks_a_name(columns, grid)
    return Table(columns, grid.lines, names is not None, short_header, broken, **source)


def _lacks_a_name(columns: list[Column], grid: Grid) -> bool:
    unnamed = [column for column in columns if not column.named]
    return unnamed == columns[-1:] and bool(grid.delimiter) and has_text(columns[-1].cells).mean() > 0.5


def _rows(grid: Grid, start: int, stop: int) -> list[list[str]]:
    chunks = [chunk for column in grid.columns for chunk in column.slice(start, stop - start).chunks]
    cells = list(map(str.strip, pa.chunked_array(chunks, pa.string()).to_numpy()))
    count = len(cells) // len(grid.columns)
    return [cells[row::count] for row in range(count)]


def _rows_like(grid: Grid, row: list[str]) -> np.ndarray:
    """The rows with just these cells. Most tables are cleared by their first column."""
    alike = np.ones(len(grid.lines), bool)
    for column, cell in zip(grid.columns, row, strict=True):
        if alike.any():
            alike[alike] = flags(pc.equal(pc.utf8_trim_whitespace(column.filter(alike)), cell))
    return np.flatnonzero(alike & (grid.widths <= len(row)))


def _drop(grid: Grid, rows: np.ndarray) -> None:
    if not len(rows):
        return
    keep = np.ones(len(grid.lines), bool)
    keep[rows] = False
    kept = np.flatnonzero(keep)
    is_one_run = len(kept) and kept[-1] - kept[0] + 1 == len(kept)
    for at, column in enumerate(grid.columns):
        grid.columns[at] = column.slice(kept[0], len(kept)) if is_one_run else column.filter(keep)
    grid.lines, grid.widths = grid.lines[keep], grid.widths[keep]


def _leave_out(grid: Grid, rows: np.ndarray, what: str) -> None:
    if len(rows):
        grid.messages.append(f"Left out {on_lines(grid.lines[rows].tolist())}: {what}.")
        _drop(grid, rows)


def _take_header(grid: Grid, header: bool | None, known: Collection[str]) -> list[str] | None:
    count = max(60, min(2000, HEAD_CELLS // len(grid.columns)))
    top = TopRows(_rows(grid, 0, count), grid.lines[:count].tolist(), grid.widths[:count].tolist())
    layout = top.find_layout(header=header, known=known)
    named = sorted(at for at in (layout.header, layout.second_header) if at is not None)
    _leave_out(grid, np.arange(min(named, default=layout.body)), "text above the table (option: first_line)")
    if layout.header is None:
        if header is None:
            grid.messages.append(f"Line {grid.lines[0]} was read as data, not as a header (option: header).")
        return None
    row = top.rows[layout.header]
    if header is None and not top.figures and not known:
        grid.messages.append(f"Line {grid.lines[0]} was read as the header (option: header).")
    _drop(grid, np.arange(len(named)))
    _leave_out(
        grid, np.arange(layout.body - named[-1] - 1), "units, types, notes or an underline below the header"
    )
    grid.kinds = declared_roles(top.rows[named[-1] + 1 : layout.body])
    if top.figures:
        _leave_out(grid, _rows_like(grid, row), "the header again")
    return _names(grid, top, layout, named)


def _names(grid: Grid, top: TopRows, layout: Layout, named: list[int]) -> list[str]:
    row = top.rows[named[0]]
    if len(named) == 2:
        grid.messages.append(f"Read {on_lines([top.lines[at] for at in named])} as one header.")
        return joined(row, top.rows[named[1]])
    if grid.delimiter == " " and row[0] == "#" and not any(below[-1] for below in top.rows[layout.body :]):
        return [*row[1:], ""]
    if _has_row_names(top, layout):
        grid.messages.append("The header is one name short, so the first column was taken for row names.")
        return ["", *row[:-1]]
    if grid.delimiter == "," and _has_split_numbers(top.rows[layout.body :], top.widths[named[0]]):
        raise BadInput(
            f"The rows have more cells than the {top.widths[named[0]]} of the header on line "
            f"{top.lines[named[0]]}. If commas in numbers split them, save the file with semicolons between "
            "the cells. Otherwise, name every column.",
            field="file",
        )
    return row


def _has_split_numbers(body: list[list[str]], width: int) -> bool:
    """Decimal commas with no quotation marks move every later cell out from under its heading."""
    longer = [row for row in body if filled(row[width:])]
    split = all(any(a.lstrip("-").isdecimal() and b.isdecimal() for a, b in pairwise(row)) for row in longer)
    return split and 2 * len(longer) > len(body) > 2


def _has_row_names(top: TopRows, layout: Layout) -> bool:
    """R and pandas print no heading above the rows' own names."""
    body, width = top.rows[layout.body :], len(top.rows[0])
    short = layout.header is not None and top.widths[layout.header] == width - 1
    if not short or len(body) < 2 or 2 * sum(bool(row[-1]) for row in body) <= len(body):
        return False
    firsts, heading = [row[0] for row in body], top.rows[layout.header or 0][0]
    # R names the second copy of row 2 `2.1`, so only a column that is mostly fractions is measurements.
    fractions = sum(is_figure(cell) and "." in cell for cell in firsts)
    is_named = Hint.ID.fits(heading) or Hint.NAME.fits(heading)
    return len(set(firsts)) == len(body) > 2 * fractions and not is_named


def _drop_footer(grid: Grid) -> None:
    lines, count = grid.lines, len(grid.lines)
    first = max(1, count - FOOT_ROWS)
    foot = dict(enumerate(_rows(grid, first, max(first, count)), first))
    end = count
    while end - 1 in foot and _is_lone_text(foot[end - 1]):
        end -= 1
    # Directly below full rows, a lone text may as well be a sample with blanks.
    marks = [at for at in range(end, count) if filled(foot[at])[0] in _END_MARKS]
    apart = (at for at in range(end, count) if lines[at] - lines[at - 1] > 1 or at in marks)
    end = next(apart, count) if len(filled(_rows(grid, 0, 1)[0] if count else [])) > 1 else count
    _leave_out(grid, np.arange(end, count), "text below the table")


def _is_lone_text(row: list[str]) -> bool:
    return len(filled(row)) == 1 and not is_figure(filled(row)[0])


def _width(grid: Grid, names: list[str] | None) -> int:
    """How many cells a row should have. Rows may go on with empty ones."""
    named = max((at for at, name in enumerate(names or [], 1) if name), default=0)
    width = min(usual(grid.widths[:1000].tolist())[0], len(grid.columns))
    while width > max(named, 1) and _is_empty(grid.columns[width - 1]):
        width -= 1
    if named and width > named and grid.delimiter and len(grid.lines) < 3:
        return named
    longest = int(grid.widths.max())
    if names and 1 < longest < named and grid.delimiter != " ":
        grid.messages.append(
            f"No row reaches {quoted(filled(names[longest:]))}. Check that the names line up."
        )
        return longest
    return max(named, width)


def _omits_empty_ends(grid: Grid, width: int) -> bool:
    """Some programs end a row at its last value. A rare short row has more likely lost a cell."""
    short = (grid.widths < width) & (grid.widths > 1)
    if grid.delimiter == " " or short.sum() < max(2, len(short) / 10):
        return False
    ends = grid.columns[width - 1].filter(grid.widths >= width)
    if pc.any(pc.equal(ends, "")).as_py():
        return False
    grid.messages.append(f"Cells missing at the end of {on_lines(grid.lines[short].tolist())} are blanks.")
    return True


def _is_empty(cells: pa.ChunkedArray) -> bool:
    return not any(has_text(part).any() for part in cells.chunks)


def _broken_rows(grid: Grid, width: int, *, may_be_short: bool) -> dict[int, str]:
    broken = (grid.widths < (2 if may_be_short else width)) | (grid.widths > len(grid.columns))
    for column in grid.columns[width:]:
        broken |= has_text(column)
    return {
        int(row): f"it has {counted(grid.widths[row], 'cell')} where the table has {width}"
        for row in np.flatnonzero(broken)
    }


def _kept_columns(grid: Grid, names: list[str] | None, width: int, least: int) -> list[int]:
    if names is not None:
        return [at for at in range(width) if names[at] or not _is_empty(grid.columns[at])]
    # With no header, an empty column inside the table keeps the places of those after it.
    first = next((at for at in range(width) if not _is_empty(grid.columns[at])), 0)
    end = min(max(width, least), len(grid.columns))
    return list(range(min(first, max(0, end - least)), end))


def _columns(grid: Grid, names: list[str] | None, kept: list[int]) -> list[Column]:
    given = [_heading(names[at], guarded=bool(grid.delimiter)) if names else "" for at in kept]
    wanted = [name or stand_in(position) for position, name in enumerate(given, 1)]
    unique = made_unique(wanted)
    if names and not given[-1]:
        unnamed = [name for name, heading in zip(unique, given, strict=True) if not heading]
        grid.messages.append(f"The header has no name for {quoted(unnamed)}. Check that its names line up.")
    if renamed := [new for old, new in zip(wanted, unique, strict=True) if old != new]:
        grid.messages.append(f"Columns with a repeated name were numbered: {quoted(renamed)}.")
    return [
        Column(
            name,
            position=place + 1,
            cells=grid.columns[at],
            named=bool(given[place]),
            declared=grid.kinds.get(at),
            mark=grid.marks.get(at, ""),
            written_heading=names[at] if names else "",
            source=grid.first_column + at,
        )
        for place, (name, at) in enumerate(zip(unique, kept, strict=True))
    ]


def _heading(cell: str, *, guarded: bool) -> str:
    if guarded and cell.startswith("'"):
        cell = unguarded(pa.array([cell]))[0].as_py()
    try:
        return check_text(shortened(tidy(cell)))
    except BadInput as refusal:
        raise BadInput(f"The column name {refusal.message} (options: header, delimiter).") from None


def _unguard(columns: list[Column], messages: list[str]) -> None:
    for column in columns:
        if may_hold(column.cells, "'") and pc.any(pc.starts_with(column.cells, "'")).as_py():
            plain = unguarded(column.cells)
            if not plain.equals(column.cells):
                column.cells = plain
                messages.append(f"In {quote(column.name)}, the apostrophe that guards a formula was dropped.")
