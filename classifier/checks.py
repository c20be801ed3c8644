"""Configuration that would fail later, or quietly. Every command runs these first."""

import os
import sqlite3
from difflib import get_close_matches
from typing import Any

from django.conf import settings
from django.core.checks import CheckMessage, Error, Warning, register
from django.db import connection

# The manual and the API page have users keep their token in this.
_READ_BY_SCRIPTS = {"KNNSITE_TOKEN"}


@register("knnsite")
def check_secret_key(**_: Any) -> list[CheckMessage]:
    if len(settings.SECRET_KEY) >= 50:
        return []
    hint = "Give it 50 or more random characters, or unset it to have one generated."
    return [Error("KNNSITE_SECRET_KEY is short enough to guess.", hint=hint, id="knnsite.E003")]


@register("knnsite")
def check_sqlite(**_: Any) -> list[CheckMessage]:
    """Django accepts 3.31, but UPDATE ... FROM came in 3.33, and the ids of a bulk insert in 3.35."""
    if connection.vendor != "sqlite" or sqlite3.sqlite_version_info >= (3, 35):
        return []
    message = f"knnsite needs SQLite 3.35 or later, and this Python has {sqlite3.sqlite_version}."
    hint = "Use a Python built with a newer SQLite, or set DATABASE_URL to use PostgreSQL."
    return [Error(message, hint=hint, id="knnsite.E005")]


@register("knnsite")
def check_folders(**_: Any) -> list[CheckMessage]:
    if not settings.DATA_DIR.is_relative_to(settings.UPLOAD_DIR):
        return []
    hint = "Give uploads a folder of their own, as old files in it are erased."
    return [Error("KNNSITE_UPLOAD_DIR holds the data folder.", hint=hint, id="knnsite.E004")]


@register("knnsite")
def check_spelling(**_: Any) -> list[CheckMessage]:
    given = {name for name in os.environ if name.startswith("KNNSITE_") and "_TEST_" not in name}
    return [
        Warning(
            f"{name} is not a setting, so it has no effect.",
            hint=f"The nearest is {get_close_matches(name, settings.VARIABLES, 1, 0)[0]}.",
            id="knnsite.W001",
        )
        for name in sorted(given - set(settings.VARIABLES) - _READ_BY_SCRIPTS)
    ]
