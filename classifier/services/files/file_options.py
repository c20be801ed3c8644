"""The options that go with a file, checked once for every door."""

from collections.abc import Collection, Mapping
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from classifier.errors import BadInput
from classifier.services.inputs import flag_field, object_with, text_field, whole_field
from classifier.services.work.job_runs import Run
from classifier.tables.options import FILE_TYPES, ReadOptions, RoleOptions
from classifier.values import listed, quote

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Options = TypeVar("Options", bound="DataclassInstance")

READ_OPTIONS = tuple(each.name for each in fields(ReadOptions))
ROLE_OPTIONS = tuple(each.name for each in fields(RoleOptions))
IMPORT_OPTIONS = (*READ_OPTIONS, *ROLE_OPTIONS, "name", "mode", "skip_bad_rows", "tune", "dry_run")
CLASSIFY_OPTIONS = (*READ_OPTIONS, "rank_by", "type", "allow_missing")
LISTS = ("key", "numeric", "nominal", "extra", "ignore", "blank")
# A file this large takes long enough that other jobs should not wait behind it.
LONG_BYTES = 5_000_000

FLAGS = ("header", "skip_bad_rows", "tune", "dry_run", "allow_missing")
CHOICES = {"mode": ("append", "replace"), "type": tuple(FILE_TYPES)}
HELP = {
    "label": "The column that holds the labels: its name, or its position from 1.",
    "name": "The new dataset's name. By default, the file's.",
    "name_column": "The column that names each sample.",
    "key": "A column that identifies a sample. A row whose key exists updates that sample.",
    "numeric": "A column to make a numeric feature.",
    "nominal": "A column to make a nominal feature.",
    "extra": "A column to keep with the samples, but not measure.",
    "ignore": "A column to leave out.",
    "mode": "Add to the dataset's samples (the default), or replace them all.",
    "skip_bad_rows": "Leave out rows with a bad cell, instead of storing nothing.",
    "tune": "Find the best settings afterwards. By default, for a new dataset only.",
    "dry_run": "Report what would happen, and store nothing.",
    "sheet": "A workbook's sheet: its name, or its position from 1.",
    "header": "Whether the table's first row names its columns.",
    "first_line": "The line on which the table starts.",
    "delimiter": "One character, or tab, comma, semicolon, bar or space.",
    "decimal": "The decimal mark: point or comma.",
    "encoding": "The text's encoding, such as utf-8 or windows-1252.",
    "blank": "A further text that means a blank, such as -999.",
    "rank_by": "Sort the rows by this label's share of the vote.",
    "type": "The type of file to write.",
    "allow_missing": "Classify even if the file lacks some of the features.",
}
_TRUTHS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)


def parse_options(given: Mapping[str, Any], allowed: Collection[str]) -> dict[str, Any]:
    """As plain JSON, without those left empty."""
    object_with(given, allowed, what="The request")
    return {name: _parse(name, value) for name, value in given.items() if value not in (None, "", [])}


def _parse(name: str, value: Any) -> Any:
    if name in LISTS:
        return [text for each in value if (text := text_field(each, name))]
    if name in FLAGS:
        return flag_field(_TRUTHS.get(str(value).lower(), value), name)
    if name == "first_line":
        return whole_field(value, name, low=1, high=1_000_000)
    if name == "delimiter" and value in ("\t", " "):
        return value
    text = text_field(value, name)
    if name in CHOICES and text not in CHOICES[name]:
        raise BadInput(f"{name} is one of {listed(list(CHOICES[name]))}, not {quote(text)}.", field=name)
    return text


def options_as(kind: type[Options], options: Mapping[str, Any]) -> Options:
    return kind(**{each.name: options[each.name] for each in fields(kind) if each.name in options})


def file_name(name: object) -> str:
    """An upload's name, fit to store and show."""
    return "".join(char for char in Path(str(name)).name if char.isprintable())[-150:] or "table"


def file_of(run: Run) -> Path:
    """A command's file is read where it lies. No request can set `path`: it is no option."""
    return Path(run.options.get("path") or run.job.upload)
