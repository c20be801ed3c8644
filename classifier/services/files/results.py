"""What the jobs that read a file report, as the API returns it and the pages show it."""

from msgspec import UNSET, Struct, UnsetType

from classifier.services.quality.results import TuningReport
from classifier.tables.options import LabelKind


class ImportedColumn(Struct):
    name: str
    role: str
    reason: str = ""


class RepeatedIds(Struct):
    """A column that is not the key, though `rows` of the file have a value there that a sample has too."""

    column: str
    position: int
    rows: int


class ImportReport(Struct, kw_only=True):
    """`dataset` is a slug, or null in a dry run for a new dataset.

    A `restored` one was made from an export, with its settings and weights.
    `imported` counts new samples. `updated` counts rows whose key exists: `changed` and `unchanged` together.
    An import that changes nothing leaves no step in the history, and so is not `undoable`.
    """

    dataset: str | None
    new: bool
    restored: bool = False
    dry_run: bool
    imported: int
    updated: int
    changed: int = 0
    unchanged: int = 0
    skipped: int
    messages: list[str]
    columns: list[ImportedColumn]
    label_kind: LabelKind = "category"
    repeated_ids: RepeatedIds | None = None
    undoable: bool = False
    tuning: TuningReport | UnsetType | None = UNSET


class ClassifiedRow(Struct):
    """Where the label is a number, `value` stands for `label` and `share`."""

    line: int
    first_cell: str
    label: str | None
    share: float | None
    notes: str
    value: float | UnsetType | None = UNSET


class ClassifiedFile(Struct):
    """`accuracy` is `right` out of `scored`, the rows that have both a label and an answer.
    Where the label is a number, those rows give a `mean_absolute_error` instead.

    `delimiter` is between the cells of a download that is text.
    """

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
    delimiter: str | UnsetType = UNSET
    accuracy: float | UnsetType = UNSET
    right: int | UnsetType = UNSET
    scored: int | UnsetType = UNSET
    mean_absolute_error: float | UnsetType = UNSET
