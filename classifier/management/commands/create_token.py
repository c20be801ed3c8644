from argparse import ArgumentParser
from typing import Any

from django.db import transaction

from classifier.errors import BadInput
from classifier.management.base import SiteCommand
from classifier.services.people.tokens import create_token
from classifier.services.people.users import find_or_add_user, find_user


class Command(SiteCommand):
    help = "Print a new API token for a user."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("user")
        parser.add_argument("--create", action="store_true", help="Add the user if absent.")
        parser.add_argument("--admin", action="store_true", help="With --create: as an administrator.")
        parser.add_argument("--name", default="Command line", help="What the user's token page calls it.")

    def handle(self, *, user: str, create: bool, admin: bool, name: str, **_: Any) -> None:
        if admin and not create:
            raise BadInput("--admin goes with --create.")
        with transaction.atomic():
            holder = find_or_add_user(user, administrator=admin) if create else find_user(user)
            token = create_token(user=holder, name=name)
        self.report({"user": holder.username, "token": token}, token)
