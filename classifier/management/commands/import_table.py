from typing import Any

from django.core.management.base import CommandParser

from classifier.management.base import SiteCommand
from classifier.management.files import add_options, given_options, readable
from classifier.services.access import OPERATOR, get_dataset
from classifier.services.files.file_options import IMPORT_OPTIONS
from classifier.services.files.uploads import import_options
from classifier.services.people.users import find_user
from classifier.services.quality.evaluation_report import summary_lines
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
        add_options(parser, IMPORT_OPTIONS)

    def handle(self, **options: Any) -> None:
        user = find_user(options["owner"]) if options["owner"] else OPERATOR
        dataset = get_dataset(user=user, slug=options["dataset"]) if options["dataset"] else None
        parsed = import_options(given_options(options, IMPORT_OPTIONS), dataset=dataset, name=options["file"])
        with readable(options["file"]) as where:
            result = self.run_job("import", dataset=dataset, options=parsed | where, user=user).result or {}
        tuning = result.get("tuning")
        accuracy = summary_lines(tuning) if tuning and tuning["tuned"] else []
        self.report(result, "\n".join([*result["messages"], *accuracy, _outcome(result)]))


def _outcome(result: dict[str, Any]) -> str:
    counts = f"{counted(result['imported'], 'sample')}, {result['updated']:,} updated"
    counts += f", {result['skipped']:,} skipped"
    return (
        f"Would import {counts}. Nothing was stored."
        if result["dry_run"]
        else f"Imported {counts}: {result['dataset']}"
    )
