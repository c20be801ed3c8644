from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Sum

from classifier.management.base import SiteCommand, progress_bar
from classifier.models import Dataset, Token
from classifier.services.installation.backups import restore
from classifier.values import counted


class Command(SiteCommand):
    help = "Load a backup into this site, on SQLite or, with DATABASE_URL, on PostgreSQL."
    prepares_database = False
    replaces_database = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--overwrite", action="store_true", help="Replace the data that the site has.")

    def handle(self, *, file: Path, overwrite: bool, **_: Any) -> None:
        with progress_bar("Restoring") as advance:
            restored = restore(file, overwrite=overwrite, report=advance)
        counts = {
            "datasets": Dataset.objects.count(),
            "samples": Dataset.objects.aggregate(total=Sum("sample_count", default=0))["total"],
            "users": User.objects.count(),
        }
        text = f"Restored {', '.join(counted(count, what[:-1]) for what, count in counts.items())}."
        if kept := restored.former_database:
            text += f" The database that was here is kept in {kept}"
        if not restored.revocations_known and (tokens := Token.objects.count()):
            self.stderr.write(
                f"The backup holds {counted(tokens, 'token')}, and nothing here says whether any was revoked "
                "since it was made. If one was, revoke it again under Admin, Users."
            )
        self.report({**counts, "former_database": kept and str(kept)}, text)
