"""What calamine does not tell: uncalculated formulas, an ods sheet's merged cells, and stray cells."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO
from xml.etree.ElementTree import Element, ParseError, fromstring, iterparse
from zipfile import BadZipFile, ZipFile, is_zipfile

from xlsxwriter.utility import xl_cell_to_rowcol

# A merged range's first and last cells, each as a row and a column from 0.
Merge = tuple[tuple[int, int], tuple[int, int]]

# OpenDocument's namespaces, as prefixes of tags and attributes.
TABLE, OFFICE, STYLE, NUMBER = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("table", "office", "style", "datastyle")
)


@dataclass
class SheetDetails:
    """`uncalculated` is the number of the first row with a formula that has no result."""

    uncalculated: int | None = None
    merges: list[Merge] = field(default_factory=list)


def sheet_details(path: Path, sheet: str) -> SheetDetails:
    if not is_zipfile(path):
        return SheetDetails()
    with ZipFile(path) as book:
        if "content.xml" in book.namelist():
            return _ods_details(book, sheet)
        if "xl/workbook.xml" in book.namelist():
            return SheetDetails(_first_uncalculated(book, sheet))
    return SheetDetails()


def xlsx_sheet_part(book: ZipFile, sheet: str) -> str:
    """The name, within the archive, of a sheet's XML."""
    sheets = fromstring(book.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    entry = next(each for each in sheets if each.get("name") == sheet)
    link = next(value for name, value in entry.items() if name.endswith("}id"))
    links = fromstring(book.read("xl/_rels/workbook.xml.rels"))
    target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    part = posixpath.normpath(posixpath.join("/xl", target)).lstrip("/")
    return next(name for name in book.namelist() if name.lower() == part.lower())


def _mentions(book: ZipFile, part: str, pattern: bytes) -> bool:
    """A search of the bytes is many times faster than parsing them, and clears most sheets."""
    end = b""
    with book.open(part) as file:
        while chunk := file.read(1 << 20):
            if re.search(pattern, end + chunk):
                return True
            end = chunk[-40:]
    return False


def xlsx_rows(file: IO[bytes]) -> Iterator[tuple[int, Element]]:
    number = 0
    for _, element in iterparse(file):
        if element.tag.endswith("}row"):
            number = int(element.get("r", number + 1))
            yield number, element
            element.clear()


def _first_uncalculated(book: ZipFile, sheet: str) -> int | None:
    """Programs that cannot calculate store no result, or store 0 and ask for a calculation on opening."""
    part = xlsx_sheet_part(book, sheet)
    if not _mentions(book, part, rb"</(\w{1,20}:)?f>"):
        return None
    is_stale = _mentions(book, "xl/workbook.xml", rb"""fullCalcOnLoad=["'](1|true)""")
    with book.open(part) as file:
        for number, row in xlsx_rows(file):
            for cell in row:
                parts = {child.tag.rpartition("}")[2]: child.text or "" for child in cell}
                is_missing = not parts.get("v") and cell.get("t") not in ("str", "inlineStr")
                if "f" in parts and (is_missing or (is_stale and parts.get("v", "") in ("", "0"))):
                    return number
    return None


def ods_rows(file: IO[bytes], sheet: str | None) -> Iterator[tuple[int, Element]]:
    """With each row's place from 0. Without a `sheet`, those of every sheet."""
    name, at = None, 0
    for event, element in iterparse(file, ("start", "end")):
        if (event, element.tag) == ("start", f"{TABLE}table"):
            name, at = element.get(f"{TABLE}name"), 0
        elif (event, element.tag) == ("end", f"{TABLE}table-row"):
            if sheet in (name, None):
                yield at, element
                at += ods_repeats(element, "rows")
            element.clear()


def ods_repeats(element: Element, what: str) -> int:
    """How many `rows` or `columns` the element stands for."""
    return int(element.get(f"{TABLE}number-{what}-repeated", 1))


def _ods_details(book: ZipFile, sheet: str) -> SheetDetails:
    details = SheetDetails()
    if not _mentions(book, "content.xml", rb":formula=|:number-rows-spanned="):
        return details
    with book.open("content.xml") as file:
        for at, row in ods_rows(file, sheet):
            for column, cell in _ods_cells(row):
                if (rows := int(cell.get(f"{TABLE}number-rows-spanned", 1))) > 1:
                    details.merges.append(((at, column), (at + rows - 1, column)))
                # A result that is an empty text has no type, but still has its paragraph.
                if cell.get(f"{TABLE}formula") and not cell.get(f"{OFFICE}value-type") and not len(cell):
                    return SheetDetails(at + 1)
    return details


def _ods_cells(row: Element) -> Iterator[tuple[int, Element]]:
    column = 0
    for cell in row:
        yield column, cell
        column += ods_repeats(cell, "columns")


def last_cell(path: Path) -> tuple[int, int]:
    """The greatest row and the greatest column, from 0, in which any sheet has a value."""
    last = (0, 0)
    with suppress(BadZipFile, ParseError), ZipFile(path) as book:
        for row, column in _filled_cells(book):
            last = max(last[0], row), max(last[1], column)
    return last


def _filled_cells(book: ZipFile) -> Iterator[tuple[int, int]]:
    for part in book.namelist():
        if part == "content.xml":
            for at, row in ods_rows(book.open(part), None):
                yield from ((at, column) for column, cell in _ods_cells(row) if len(cell))
        elif re.fullmatch(r"xl/worksheets/[^/]+\.xml", part):
            for _, row in xlsx_rows(book.open(part)):
                yield from (xl_cell_to_rowcol(cell.get("r", "A1")) for cell in row if len(cell))
