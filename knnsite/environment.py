"""Reading settings from the environment. A bad one stops the program with a line that names it."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, urlsplit
from zoneinfo import available_timezones

import environ

from knnsite.data_folder import private_folder

Variable = tuple[Callable[[str], Any], Any]  # how to parse it, and its value when unset or empty


def read_variables(variables: Mapping[str, Variable]) -> dict[str, Any]:
    values = {}
    for name, (parse, default) in variables.items():
        text = os.environ.get(name, "").strip()
        try:
            values[name] = parse(text) if text else default
        except (ValueError, OSError) as error:
            raise SystemExit(f"{name} cannot be used: {error}") from None
    return values


def whole_number(text: str) -> int:
    digits = text.replace(",", "").replace("_", "")
    if not digits.isdecimal():
        raise ValueError(f"it must be a whole number, and is {text!r}.")
    return int(digits)


def positive_number(text: str) -> int:
    if not whole_number(text):
        raise ValueError("it must be at least 1.")
    return whole_number(text)


def flag(text: str) -> bool:
    if text.lower() not in ("true", "false", "1", "0"):
        raise ValueError(f"it must be true or false, and is {text!r}.")
    return text.lower() in ("true", "1")


def names(text: str) -> list[str]:
    return text.replace(",", " ").split()


def folder(text: str) -> Path:
    return private_folder(Path(text).expanduser().resolve())


def time_zone(text: str) -> str:
    if text not in available_timezones():
        raise ValueError(f"it must be a name such as Europe/London, and is {text!r}.")
    return text


def site_address(text: str) -> SplitResult:
    address = urlsplit(text.lower().rstrip("/"))
    if address.scheme not in ("http", "https") or not address.hostname or any(address[2:]):
        raise ValueError(f"it must look like https://knn.example.org, with no path, and is {text!r}.")
    return address


def postgresql(text: str) -> dict[str, Any]:
    """No message quotes any of the text, as it holds a password."""
    if text.startswith(("postgres://", "postgresql://")):
        with suppress(ValueError):
            return environ.Env.db_url_config(text)
    raise ValueError(
        "it must look like postgres://user:password@host/name, with any / ? # or @ in the password "
        "percent-encoded. Unset it to use SQLite in the data folder."
    )
