from typing import Any

from django.contrib.auth.management.commands import changepassword

from classifier.management.base import SiteCommand
from classifier.services.people.users import stored_name


class Command(changepassword.Command):
    suppressed_base_arguments = SiteCommand.suppressed_base_arguments

    def handle(self, *, username: str | None, **options: Any) -> Any:
        return super().handle(username=username and stored_name(username), **options)
