"""Logs that are safe to pass on, and that an outage does not flood."""

import logging
import re
import time

_SECRETS = re.compile(r"(/join/|Bearer |://[^/:@\s]*:(?=[^/@\s]+@))[^/@\s]+")
_QUIET_SECONDS = 30


class WithoutSecrets(logging.Formatter):
    """Hides invitation links, tokens and the passwords in addresses, in tracebacks too."""

    def format(self, record: logging.LogRecord) -> str:
        return _SECRETS.sub(r"\1[hidden]", super().format(record))


class NotAgain(logging.Filter):
    """For loops that meet the same trouble many times a second: each message passes twice a minute."""

    def __init__(self) -> None:
        super().__init__()
        self._passed: dict[str, float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        now, message = time.monotonic(), record.getMessage()
        recent = {text: then for text, then in self._passed.items() if now - then < _QUIET_SECONDS}
        self._passed = {message: now} | recent
        return message not in recent
