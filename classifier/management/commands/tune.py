from typing import Any

from django.core.management.base import CommandParser

from classifier.management.base import SiteCommand
from classifier.models import Tuning
from classifier.services.access import OPERATOR, get_dataset
from classifier.services.quality.evaluation_report import summary_lines


class Command(SiteCommand):
    help = "Find and apply a dataset's best settings and feature weights."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("dataset", help="The dataset's slug.")
        parser.add_argument("--goal", choices=Tuning.Goal.values, default=Tuning.Goal.ACCURACY.value)

    def handle(self, **options: Any) -> None:
        dataset = get_dataset(user=OPERATOR, slug=options["dataset"])
        result = self.run_job("tune", dataset=dataset, options={"goal": options["goal"]}).result or {}
        self.report(
            result, "\n".join([result["message"], *result.get("messages", []), *summary_lines(result)])
        )
