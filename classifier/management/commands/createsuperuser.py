from typing import Any

from django.contrib.auth.management.commands import createsuperuser

from classifier.management.base import SiteCommand
from classifier.services.people.users import stored_name


class Command(createsuperuser.Command):
    suppressed_base_arguments = SiteCommand.suppressed_base_arguments

    def _validate_username(self, username: str, *more: Any) -> str | None:
        return super()._validate_username(stored_name(username), *more)  # type: ignore[misc]
