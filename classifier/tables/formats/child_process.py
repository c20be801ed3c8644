"""Both ends of the child process that opens a workbook, with caps: a tiny one can claim gigabytes."""

import os
import resource
import subprocess
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import orjson

from classifier.errors import BadInput, TooLarge
from classifier.limits import MB, Limits

BASE_MEMORY = 500 * MB
MEMORY_PER_BYTE = 12
BASE_SECONDS = 20
STRAY_ADVICE = "Delete any stray cells far from the table, or save the sheet as CSV."


@contextmanager
def child_replies(
    module: str, path: Path, request: dict[str, Any], limits: Limits
) -> Iterator[Iterator[Any]]:
    """What `module` sends, given `request` and the file's `path`. Raise EOFError if that ends too soon."""
    size = _unpacked_size(path, limits)
    caps = {"memory": BASE_MEMORY + MEMORY_PER_BYTE * size, "seconds": BASE_SECONDS + size // MB}
    argument = orjson.dumps(request | caps | {"path": str(path.resolve())}).decode()
    command, root = [sys.executable, "-m", module, argument], Path(__file__).parents[3]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, cwd=root) as child:
        try:
            yield map(orjson.loads, child.stdout or ())
        except (StopIteration, EOFError, orjson.JSONDecodeError):
            # The caps end the child by a signal.
            if child.wait() >= 0:
                raise BadInput(
                    "The file is damaged, or is an archive or document and not a workbook."
                ) from None
            raise TooLarge(
                f"The workbook takes far more memory or time to open than its size warrants. {STRAY_ADVICE}"
            ) from None
        finally:
            child.kill()


def _unpacked_size(path: Path, limits: Limits) -> int:
    try:
        with zipfile.ZipFile(path) as archive:
            size = max(path.stat().st_size, sum(entry.file_size for entry in archive.infolist()))
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return path.stat().st_size
    if size > limits.workbook_bytes:
        raise TooLarge(f"The workbook unpacks to more than the limit of {limits.workbook_bytes / MB:,g} MB.")
    return size


def serve(main: Callable[[dict[str, Any]], None]) -> None:
    """In the child: run `main` on the request, under the caps."""
    request = orjson.loads(sys.argv[1])
    for cap, value in ((resource.RLIMIT_AS, "memory"), (resource.RLIMIT_CPU, "seconds")):
        # Refused where a lower cap is already in force.
        with suppress(ValueError):
            resource.setrlimit(cap, (request[value], request[value]))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        main(request)
    except MemoryError:
        # As the library does when it runs out.
        os.abort()


def send(reply: object) -> None:
    sys.stdout.buffer.write(orjson.dumps(reply) + b"\n")
