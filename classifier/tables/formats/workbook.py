"""xlsx, xls and ods, which `workbook_child` opens."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from classifier.errors import BadInput, TooLarge
from classifier.limits import Limits
from classifier.tables.formats.child_process import STRAY_ADVICE, child_replies
from classifier.tables.formats.containers import starts_with
from classifier.tables.formats.grid import Grid, Row, blocks_of, check_size, join_blocks
from classifier.tables.options import DESCRIPTION_SHEET, ReadOptions
from classifier.tables.wording import quoted
from classifier.values import quote

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_CHILD = f"{__package__}.workbook_child"


def is_workbook(path: Path) -> bool:
    return any(starts_with(path, signature) for signature in SIGNATURES)


def read_workbook(path: Path, options: ReadOptions, *, mark: str, rows: int | None, limits: Limits) -> Grid:
    request = {"sheet": options.sheet, "first_line": options.first_line or 1, "mark": mark, "rows": rows}
    with child_replies(_CHILD, path, request, limits) as replies:
        return _receive(replies, mark, limits)


def list_sheets(path: Path, limits: Limits) -> list[str]:
    """Empty if the file cannot be opened as a workbook."""
    try:
        with child_replies(_CHILD, path, {"names_only": True}, limits) as replies:
            return next(replies).get("sheets", [])
    except (BadInput, TooLarge):
        return []


def _receive(replies: Iterator[Any], mark: str, limits: Limits) -> Grid:
    """The child sends a description of the sheet, then lists of rows, then a summary."""
    about = next(replies)
    if "error" in about:
        raise BadInput(about["error"], field=about.get("field"))
    width, summary = about["width"], dict[str, Any]()
    try:
        check_size(limits, rows=0, width=width)
    except TooLarge as refusal:
        raise TooLarge(f"{refusal.message} {STRAY_ADVICE}") from None

    def rows() -> Iterator[Row]:
        for reply in replies:
            if isinstance(reply, dict):
                return summary.update(reply)
            yield from reply
        raise EOFError

    grid = join_blocks(blocks_of(rows(), width), width, limits)
    grid.sheet, grid.sheets, grid.partial = about["sheet"], about["sheets"], summary["partial"]
    grid.first_column = about["first_column"]
    grid.marks = dict.fromkeys(summary["fraction_columns"], mark)
    if others := [name for name in grid.sheets if name not in (grid.sheet, DESCRIPTION_SHEET)]:
        grid.messages.append(f"Read the sheet {quote(grid.sheet)}, not {quoted(others)} (option: sheet).")
    if summary["merged"]:
        grid.messages.append("A cell merged over several rows gives its value to each of them.")
    return grid
