"""How the start of a file would be read. Importing this loads pyarrow."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from django.conf import settings

from classifier.errors import BadInput, TooLarge
from classifier.lazy import lazy
from classifier.models import Dataset
from classifier.services.arrays import snapshots
from classifier.services.files.file_reading import destination_of, read_file
from classifier.services.files.import_file import ImportFile
from classifier.services.files.results import RepeatedIds
from classifier.tables.formats.workbook import is_workbook, list_sheets
from classifier.tables.options import (
    DESCRIPTION_SHEET,
    ClassifyOptions,
    ColumnRole,
    ImportOptions,
    RoleOptions,
)
from classifier.tables.roles.matching import Destination, match_columns, missing_features
from classifier.tables.roles.plan import UNWEIGHTED, ColumnPlan
from classifier.tables.table import Table

EXAMPLES = 4
LISTED_COLUMNS = 500


@dataclass
class ColumnPreview:
    """`heading` is the file's own name for it, and `name` the dataset's."""

    position: int
    heading: str
    name: str
    examples: list[str]
    role: str = ""
    reason: str = ""
    warning: str = ""


@dataclass
class Preview:
    """As much as could be made out. `problem` is what stopped it, and would stop the job.

    `missing` are the dataset's features that no column was found for.
    """

    table: Table | None = None
    sheets: list[str] = field(default_factory=list)
    columns: list[ColumnPreview] = field(default_factory=list)
    label_kind: str = ""
    date_question: str = ""
    missing: list[str] = field(default_factory=list)
    repeated_ids: RepeatedIds | None = None
    messages: list[str] = field(default_factory=list)
    problem: str = ""
    problem_field: str = ""

    @property
    def headings(self) -> list[str]:
        return [column.heading for column in self.columns]

    @lazy
    def role_counts(self) -> list[tuple[str, int]]:
        return Counter(column.role for column in self.columns if column.role).most_common()

    @lazy
    def listed(self) -> list[ColumnPreview]:
        """As many as a page can show: first those that stand out, then those nearest the table's ends."""
        usual = self.role_counts[0][0] if self.role_counts else ""

        def rank(column: ColumnPreview) -> tuple[bool, bool, int]:
            inwards = min(column.position - 1, len(self.columns) - column.position)
            return column.role != ColumnRole.LABEL, column.role == usual and not column.warning, inwards

        return sorted(sorted(self.columns, key=rank)[:LISTED_COLUMNS], key=lambda column: column.position)


def preview_import(path: Path, options: ImportOptions, dataset: Dataset | None) -> Preview:
    file = ImportFile(path, options, dataset, preview=True)
    with _previewing(path) as preview:
        _show_table(preview, file.table)
        _show_plan(preview, file.plan, file.destination)
        preview.repeated_ids = file.repeated_ids
        beside_columns = set(file.plan.decisions()) - set(file.plan.messages)
        preview.messages = [message for message in file.messages() if message not in beside_columns]
    return preview


def preview_items(path: Path, options: ClassifyOptions, dataset: Dataset) -> Preview:
    """The sheets and columns of a file to classify."""
    destination = destination_of(snapshots.current(dataset))
    with _previewing(path) as preview:
        _show_table(preview, table := read_file(path, options, destination, preview=True))
        _show_plan(preview, match_columns(table, destination, RoleOptions(match=options.match)), destination)
    return preview


@contextmanager
def _previewing(path: Path) -> Iterator[Preview]:
    preview = Preview()
    try:
        yield preview
    except (BadInput, TooLarge) as refusal:
        preview.problem, preview.problem_field = refusal.message, next(iter(refusal.fields), "")
        if preview.problem_field == "date_order":
            preview.date_question = refusal.message
    if preview.table is None and is_workbook(path):
        preview.sheets = list_sheets(path, settings.LIMITS)
    preview.sheets = [name for name in preview.sheets if name != DESCRIPTION_SHEET]


def _show_table(preview: Preview, table: Table) -> None:
    preview.table, preview.sheets, preview.messages = table, table.sheets, table.messages
    preview.columns = [
        ColumnPreview(each.position, each.name, each.name, each.cells[:100].unique()[:EXAMPLES].to_pylist())
        for each in table.columns
    ]


def _show_plan(preview: Preview, plan: ColumnPlan, destination: Destination | None) -> None:
    preview.label_kind, unweighted = plan.label_kind, plan.unweighted
    preview.date_question = plan.date_question
    for shown, column in zip(preview.columns, plan.table.columns, strict=True):
        choice = plan.choices[column]
        shown.name, shown.role = column.name, choice.role
        shown.reason, shown.warning = (
            choice.reason + f", {UNWEIGHTED}" * (column in unweighted),
            choice.warning,
        )
    if destination:
        preview.missing = [destination.features[at].name for at in missing_features(plan, destination)]
