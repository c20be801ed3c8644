from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from classifier.management.base import SiteCommand
from classifier.services.installation.backups import back_up


class Command(SiteCommand):
    help = "Write a consistent copy of the SQLite database. The site may be running."
    prepares_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--overwrite", action="store_true", help="Replace the file if it exists.")

    def handle(self, *, file: Path, overwrite: bool, **_: Any) -> None:
        source = back_up(file, overwrite=overwrite)
        size = file.stat().st_size
        self.report(
            {"source": str(source), "file": str(file), "bytes": size},
            f"Backed up {source} to {file} ({size:,} bytes).",
        )
