"""What the jobs that read a file report, as the API returns it and the pages show it."""

from typing import Any

from msgspec import UNSET, Struct, UnsetType


class ImportedColumn(Struct):
    name: str
    role: str


class ImportReport(Struct):
    """`dataset` is a slug, or null in a dry run for a new dataset."""

    dataset: str | None
    new: bool
    dry_run: bool
    imported: int
    updated: int
    skipped: int
    messages: list[str]
    columns: list[ImportedColumn]
    tuning: Any = UNSET


class ClassifiedRow(Struct):
    line: int
    first_cell: str
    label: str | None
    share: float | None
    notes: str


class ClassifiedFile(Struct):
    """`accuracy` is `right` out of `scored`, the rows that have both a label and an answer."""

    revision: int
    rows: int
    failed: int
    errors: list[str]
    labels: dict[str, int]
    first_column: str
    first_rows: list[ClassifiedRow]
    messages: list[str]
    download: str | None = None
    file_name: str = ""
    accuracy: float | UnsetType = UNSET
    right: int | UnsetType = UNSET
    scored: int | UnsetType = UNSET
