"""The numbers of an ods sheet, with their styles written as Excel's format codes."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import product
from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

from classifier.tables.formats.sheet_xml import NUMBER, OFFICE, STYLE, TABLE, ods_repeats, ods_rows
from classifier.tables.originals.cells import BOOLEAN, GENERAL, NumberCell, Wanted

_DAY_ZERO = datetime(1899, 12, 30)
_DURATION = re.compile(r"(-?)P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?")
# The short and the long form of each part of a date or time.
_PARTS = {
    "year": ("yy", "yyyy"),
    "month": ("m", "mm"),
    "day": ("d", "dd"),
    "day-of-week": ("ddd", "dddd"),
    "hours": ("h", "hh"),
    "minutes": ("m", "mm"),
    "seconds": ("s", "ss"),
    "am-pm": ("AM/PM", "AM/PM"),
}
_UNSTYLED = {"percentage": "0.00%", "date": "yyyy-mm-dd", "time": "[h]:mm:ss"}
_MOST_COLUMNS, _MOST_DIGITS = 16_384, 30


def ods_cells(book: ZipFile, sheet: str, wanted: Wanted) -> Iterator[NumberCell]:
    formats = _formats(book)
    if not any(map(wanted, [GENERAL, *formats.values()])):
        return
    defaults = _column_styles(book, sheet)
    with book.open("content.xml") as file:
        for top, row in ods_rows(file, sheet):
            left, rows = 0, range(top, top + ods_repeats(row, "rows"))
            for cell in row:
                columns, kind = range(left, left := left + ods_repeats(cell, "columns")), _kind(cell)
                for at, column in product(rows, columns) if kind != "string" else ():
                    style = cell.get(f"{TABLE}style-name") or defaults.get(column, "")
                    code = BOOLEAN if kind == "boolean" else formats.get(style, GENERAL)
                    shown = _UNSTYLED.get(kind, code) if code == GENERAL else code
                    yield NumberCell(at, column, _number(cell, kind), shown)


def _kind(cell: Element) -> str:
    return cell.get(f"{OFFICE}value-type", "string")


def _number(cell: Element, kind: str) -> float:
    value = cell.get(f"{OFFICE}{kind}-value", "")
    if kind == "date":
        return (datetime.fromisoformat(value).replace(tzinfo=None) - _DAY_ZERO) / timedelta(days=1)
    if kind == "time" and (found := _DURATION.fullmatch(value)):
        days, hours, minutes, seconds = (float(part or 0) for part in found.groups()[1:])
        return (-1 if found[1] else 1) * (days + (hours * 3600 + minutes * 60 + seconds) / 86_400)
    return value == "true" if kind == "boolean" else float(cell.get(f"{OFFICE}value", "nan"))


def _column_styles(book: ZipFile, sheet: str) -> dict[int, str]:
    """The style of the cells that name none."""
    name, styles = None, list[str]()
    with book.open("content.xml") as file:
        for event, element in iterparse(file, ("start", "end")):
            if (event, element.tag) == ("start", f"{TABLE}table"):
                name = element.get(f"{TABLE}name")
            elif (event, element.tag, name) == ("end", f"{TABLE}table-column", sheet):
                count = min(ods_repeats(element, "columns"), _MOST_COLUMNS - len(styles))
                styles += [element.get(f"{TABLE}default-cell-style-name", "")] * count
            elif (event, element.tag) == ("end", f"{TABLE}table-row"):
                if name == sheet:
                    break
                element.clear()
    return dict(enumerate(styles))


def _formats(book: ZipFile) -> dict[str, str]:
    """By the name of a cell's style."""
    styles = {each.get(f"{STYLE}name", ""): each for each in _styles(book)}
    formats = {}
    for name, style in styles.items():
        parent = styles.get(style.get(f"{STYLE}parent-style-name", ""), style)
        data = style.get(f"{STYLE}data-style-name") or parent.get(f"{STYLE}data-style-name")
        if data in styles:
            # A style for negative numbers names the one for the others.
            others = [each.get(f"{STYLE}apply-style-name") for each in styles[data].iter(f"{STYLE}map")]
            formats[name] = ";".join(_code(styles[each]) for each in (*others, data) if each in styles)
    return formats


def _styles(book: ZipFile) -> Iterator[Element]:
    for part in sorted({"styles.xml", "content.xml"} & set(book.namelist()), reverse=True):
        with book.open(part) as file:
            for event, element in iterparse(file, ("start", "end")):
                if element.tag == f"{OFFICE}body":
                    break
                if event == "end" and element.tag.endswith(("}style", "-style")):
                    yield element


def _code(style: Element) -> str:
    code = "".join(_part(each, style) for each in style if each.tag.startswith(NUMBER))
    if style.get(f"{NUMBER}truncate-on-overflow") == "false":
        return re.sub(r"^(h+|m+|s+)", r"[\1]", code)
    return code or GENERAL


def _part(part: Element, style: Element) -> str:
    name, text = part.tag.removeprefix(NUMBER), (part.text or "").replace('"', "")
    if name in _PARTS:
        code = _PARTS[name][part.get(f"{NUMBER}style") == "long"]
        return code + "mm" * (part.get(f"{NUMBER}textual") == "true") + _decimals(part)
    if name in ("number", "scientific-number"):
        return _digits(part) + "E+00" * (name == "scientific-number")
    if name == "fraction":
        return "# ?/?"
    if style.tag == f"{NUMBER}percentage-style" and text.strip() == "%":
        return text
    return "@" if name == "text-content" else text and f'"{text}"'


def _digits(number: Element) -> str:
    whole = "0" * _count(number, "min-integer-digits") or "#"
    if number.get(f"{NUMBER}grouping") == "true":
        whole = re.sub(r"(...)$", r",\1", whole.rjust(4, "#"))
    elif len(whole) == 1 and number.get(f"{NUMBER}decimal-places") is None:
        return GENERAL
    # Texts within the digits, as in 00000-0000, count their places from the right.
    for text in sorted(number, key=lambda each: -_count(each, "position")):
        at = len(whole) - _count(text, "position")
        whole = f'{whole[:at]}"{text.text or ""}"{whole[at:]}'
    return whole + _decimals(number)


def _decimals(part: Element) -> str:
    return ("." + "0" * _count(part, "decimal-places")).removesuffix(".")


def _count(part: Element, attribute: str) -> int:
    return min(int(part.get(f"{NUMBER}{attribute}", 0)), _MOST_DIGITS)
