"""xlsx, xls and ods. A tiny workbook can claim gigabytes, so a child process with caps opens it."""

import subprocess
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson

from classifier.errors import BadInput, TooLarge
from classifier.limits import MB, Limits
from classifier.tables.formats.grid import Grid, Row, blocks_of, check_size, join_blocks
from classifier.tables.options import ReadOptions
from classifier.tables.wording import quoted
from classifier.values import quote

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
BASE_MEMORY = 500 * MB
MEMORY_PER_BYTE = 12
BASE_SECONDS = 20


def is_workbook(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in SIGNATURES


def read_workbook(path: Path, options: ReadOptions, *, mark: str, rows: int | None, limits: Limits) -> Grid:
    size = _unpacked_size(path, limits)
    request = {
        "path": str(path.resolve()),
        "sheet": options.sheet,
        "first_line": options.first_line or 1,
        "mark": mark,
        "rows": rows,
        "memory": BASE_MEMORY + MEMORY_PER_BYTE * size,
        "seconds": BASE_SECONDS + size // MB,
    }
    command = [sys.executable, "-m", f"{__package__}.workbook_child", orjson.dumps(request).decode()]
    root = Path(__file__).parents[3]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, cwd=root) as child:
        try:
            return _receive(map(orjson.loads, child.stdout or ()), mark, limits)
        except (StopIteration, EOFError, orjson.JSONDecodeError):
            # The caps end the child by a signal.
            if child.wait() >= 0:
                raise BadInput(
                    "The file is damaged, or is an archive or document and not a workbook."
                ) from None
            raise TooLarge(
                "The workbook takes far more memory or time to open than its size warrants. "
                "Delete any stray cells far from the table, or save the sheet as CSV."
            ) from None
        finally:
            child.kill()


def _unpacked_size(path: Path, limits: Limits) -> int:
    try:
        with zipfile.ZipFile(path) as archive:
            size = max(path.stat().st_size, sum(entry.file_size for entry in archive.infolist()))
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return path.stat().st_size
    if size > limits.workbook_bytes:
        raise TooLarge(f"The workbook unpacks to more than the limit of {limits.workbook_bytes / MB:,g} MB.")
    return size


def _receive(replies: Iterator[Any], mark: str, limits: Limits) -> Grid:
    """The child sends a description of the sheet, then lists of rows, then a summary."""
    about = next(replies)
    if "error" in about:
        raise BadInput(about["error"], field=about.get("field"))
    width, summary = about["width"], dict[str, Any]()
    check_size(limits, rows=0, width=width)

    def rows() -> Iterator[Row]:
        for reply in replies:
            if isinstance(reply, dict):
                return summary.update(reply)
            yield from reply
        raise EOFError

    grid = join_blocks(blocks_of(rows(), width), width, limits)
    grid.sheet, grid.sheets, grid.partial = about["sheet"], about["sheets"], summary["partial"]
    grid.marks = dict.fromkeys(summary["fraction_columns"], mark)
    if others := [name for name in grid.sheets if name != grid.sheet]:
        grid.messages.append(f"Read the sheet {quote(grid.sheet)}, not {quoted(others)} (option: sheet).")
    if summary["merged"]:
        grid.messages.append("A cell merged over several rows gives its value to each of them.")
    return grid
