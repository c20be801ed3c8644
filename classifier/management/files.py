"""What the commands that read a file share."""

import shutil
import sys
from argparse import BooleanOptionalAction
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from classifier.services.files.file_options import options_of
from classifier.tables.options import ReadOptions

_METAVARS = {"blank": "TEXT", "match": "COLUMN=FEATURE", "where": "CONDITION", "same": "FEATURE"}


def add_options(parser: CommandParser, shape: type[ReadOptions]) -> None:
    """The API's options, under the same names. Those that repeat there repeat here."""
    for name, option in options_of(shape).items():
        how: dict[str, Any] = {"choices": option.choices or None}
        if option.is_flag:
            how = {"action": BooleanOptionalAction}
        elif option.repeats:
            how = {"action": "append", "metavar": _METAVARS.get(name, "COLUMN")}
        parser.add_argument(f"--{name.replace('_', '-')}", help=option.help, **how)


def given_options(options: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
    return {name: options[name] for name in names if options[name] is not None}


@contextmanager
def readable(file: str) -> Iterator[dict[str, str]]:
    """The job option that points at the file. Standard input (`-`) and pipes are copied to disk first."""
    if Path(file).is_file():
        Path(file).open("rb").close()
        yield {"path": str(Path(file).resolve())}
        return
    with (
        sys.stdin.buffer if file == "-" else Path(file).open("rb") as source,
        NamedTemporaryFile(dir=settings.FILE_UPLOAD_TEMP_DIR) as copy,
    ):
        shutil.copyfileobj(source, copy)
        copy.flush()
        yield {"path": copy.name}
