from typing import Any

from classifier.management.base import SiteCommand
from classifier.management.job_worker import exit_after_worker
from classifier.management.kernels import warm_kernels


class Command(SiteCommand):
    help = "Run the job worker alone. `serve` runs one already."

    def handle(self, **_: Any) -> None:
        warm_kernels()
        self.report({"running": True}, "The job worker is running (Ctrl-C stops it)")
        exit_after_worker()
