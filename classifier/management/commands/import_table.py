from typing import Any

from django.core.management.base import CommandParser
from msgspec import convert

from classifier.management.base import SiteCommand
from classifier.management.files import add_options, given_options, readable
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
            "file", help="CSV, TSV, aligned text, xlsx, xls, ods or ARFF; - for standard input."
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
        parsed = import_options(given, dataset=dataset, name=options["file"])
        with readable(options["file"]) as where:
            job = self.run_job("import", dataset=dataset, options=parsed | where, user=user)
        result = convert(job.result, ImportReport)
        accuracy = summary_lines(result.tuning) if result.tuning and result.tuning["tuned"] else []
        self.report(result, "\n".join([*result.messages, *accuracy, _outcome(result)]))


def _outcome(result: ImportReport) -> str:
    counts = f"{counted(result.imported, 'sample')}, {result.updated:,} updated, {result.skipped:,} skipped"
    if result.dry_run:
        return f"Would import {counts}. Nothing was stored."
    return f"Imported {counts}: {result.dataset}"
