"""The `knnsite` command, which manage.py also runs."""

import atexit
import os
import signal
import sys

from django.conf import settings
from django.core.management import execute_from_command_line

from knnsite.data_folder import give_back, is_borrowed


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "knnsite.settings"
    for folder in filter(is_borrowed, (settings.DATA_DIR, settings.UPLOAD_DIR)):
        atexit.register(give_back, folder)
        for stop in (signal.SIGHUP, signal.SIGTERM):
            if signal.getsignal(stop) == signal.SIG_DFL:
                signal.signal(stop, lambda number, _: sys.exit(128 + number))
    execute_from_command_line()
