from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from msgspec import convert

from classifier.management.base import SiteCommand
from classifier.management.files import add_options, given_options, readable
from classifier.management.terminal import printable_lines
from classifier.services.access import OPERATOR, get_dataset
from classifier.services.files.results import ImportReport
from classifier.services.files.uploads import import_options
from classifier.services.people.users import find_user
from classifier.services.quality.evaluation_report import summary_lines
from classifier.tables.options import ImportOptions
from classifier.values import counted


class Command(SiteCommand):
    help = "Import a table: give --label to start a dataset, or --dataset to add to one."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "file", help="CSV, TSV, aligned text, xlsx, xls, ods, ARFF or Parquet; - for standard input."
        )
        parser.add_argument("--dataset", help="The slug of the dataset to add to.")
        parser.add_argument(
            "--owner", help="The user to import as. Without one, superusers see a new dataset."
        )
        add_options(parser, ImportOptions)

    def handle(self, **options: Any) -> None:
        user = find_user(options["owner"]) if options["owner"] else OPERATOR
        dataset = get_dataset(user=user, slug=options["dataset"]) if options["dataset"] else None
        given = given_options(options, ImportOptions.__struct_fields__)
        with readable(options["file"]) as where:
            parsed = import_options(given, dataset=dataset, file=Path(where["path"]), name=options["file"])
            job = self.run_job("import", dataset=dataset, options=parsed | where, user=user)
        result = convert(job.result, ImportReport)
        accuracy = summary_lines(result.tuning) if result.tuning and result.tuning.tuned else []
        self.report(result, printable_lines([*_roles(result), *result.messages, *accuracy, _outcome(result)]))


def _roles(result: ImportReport) -> list[str]:
    width = min(30, max(len(column.name) for column in result.columns))
    lines = [f"  {each.role:<8} {each.name:<{width}}  {each.reason}".rstrip() for each in result.columns]
    return ["Columns:", *lines]


def _outcome(result: ImportReport) -> str:
    counts = [counted(result.imported, "sample")]
    counts += [] if result.new else [f"{result.changed:,} changed", f"{result.unchanged:,} unchanged"]
    said = ", ".join([*counts, f"{result.skipped:,} skipped"])
    return (
        f"Would import {said}. Nothing was stored."
        if result.dry_run
        else f"Imported {said}: {result.dataset}"
    )
