"""How the start of a file would be imported. Importing this loads pyarrow."""

from dataclasses import dataclass, field
from pathlib import Path

from classifier.errors import BadInput, TooLarge
from classifier.models import Dataset
from classifier.services.arrays import snapshots
from classifier.services.files.file_reading import destination_of, plan_columns, read_file
from classifier.tables.options import ImportOptions
from classifier.tables.parsing.samples import read_samples
from classifier.tables.parsing.surprises import extremes, news
from classifier.tables.roles.matching import Destination
from classifier.tables.roles.plan import ColumnPlan
from classifier.tables.table import Table

EXAMPLES = 4


@dataclass
class ColumnPreview:
    position: int
    name: str
    examples: list[str]
    role: str = ""
    reason: str = ""
    warning: str = ""


@dataclass
class Preview:
    """As much as could be made out. `problem` is what stopped it, and would stop the import."""

    table: Table | None = None
    columns: list[ColumnPreview] = field(default_factory=list)
    messages: list[str] = field(default_factory=list)
    problem: str = ""
    problem_field: str = ""


def preview_import(path: Path, options: ImportOptions, dataset: Dataset | None) -> Preview:
    preview = Preview()
    replace = options.mode == "replace"
    destination = destination_of(snapshots.current(dataset), replace=replace) if dataset else None
    try:
        preview.table = table = read_file(path, options, destination, preview=True)
        preview.messages = table.messages
        preview.columns = [
            ColumnPreview(each.position, each.name, each.cells[:100].unique()[:EXAMPLES].to_pylist())
            for each in table.columns
        ]
        _show_plan(preview, plan_columns(table, options, destination), options, destination)
    except (BadInput, TooLarge) as refusal:
        preview.problem, preview.problem_field = refusal.message, next(iter(refusal.fields), "")
    return preview


def _show_plan(
    preview: Preview, plan: ColumnPlan, options: ImportOptions, destination: Destination | None
) -> None:
    for shown, column in zip(preview.columns, plan.table.columns, strict=True):
        choice = plan.choices[column]
        shown.name, shown.role = column.name, choice.role
        shown.reason, shown.warning = choice.reason, choice.warning
    samples = read_samples(plan, destination, skip_bad_rows=options.skip_bad_rows)
    beside_columns = set(plan.decisions()) - set(plan.messages)
    preview.messages = [message for message in samples.messages if message not in beside_columns]
    preview.messages += news(plan, samples, destination) if destination else extremes(samples, None)
