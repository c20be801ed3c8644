from typing import Any

from django.core.management.base import CommandParser

from classifier.management.base import SiteCommand
from classifier.services.access import OPERATOR, get_dataset
from classifier.services.quality.evaluation_report import summary_lines


class Command(SiteCommand):
    help = "Measure a dataset's accuracy, by classifying each sample by the others."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("dataset", help="The dataset's slug.")

    def handle(self, **options: Any) -> None:
        dataset = get_dataset(user=OPERATOR, slug=options["dataset"])
        result = self.run_job("evaluate", dataset=dataset).result or {}
        self.report(result, "\n".join(summary_lines(result)))
