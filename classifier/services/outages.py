"""Telling a full disk, a busy database or the like from a fault of ours."""

import errno

from django.db import InterfaceError, OperationalError

from classifier.errors import Busy, Refusal, Unavailable


def as_refusal(error: BaseException | None) -> Refusal | None:
    """The message for an error that a user should see, or None if the error is a fault of ours."""
    if isinstance(error, Refusal):
        return error
    full_disk = Unavailable("The server's disk is full, so nothing was stored. Tell its administrator.")
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return full_disk
    if isinstance(error, MemoryError):
        return Unavailable(
            "The server ran out of memory for this. Try a smaller part, or tell its administrator."
        )
    if not isinstance(error, OperationalError | InterfaceError):
        return None
    cause = getattr(error.__cause__, "sqlite_errorname", None) or getattr(error.__cause__, "sqlstate", None)
    if cause in ("SQLITE_BUSY", "55P03", "40P01"):
        return Busy("The database is busy with another change, so nothing was stored. Try again shortly.")
    if cause in ("SQLITE_FULL", "53100"):
        return full_disk
    if cause == "SQLITE_ERROR":
        return None
    return Unavailable("The database cannot be reached just now. Try again shortly.")
