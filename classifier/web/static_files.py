"""Static files, compressed and cached for good, straight from their packages."""

import gzip
import hashlib
from functools import cache
from pathlib import Path
from typing import Any

from django.contrib.staticfiles import finders
from django.contrib.staticfiles.storage import StaticFilesStorage
from django.http import HttpRequest
from django.middleware.gzip import re_accepts_gzip
from whitenoise.middleware import WhiteNoiseMiddleware

_COMPRESSIBLE = (".css", ".js", ".svg")
_FOR_GOOD = "max-age=31536000, public, immutable"


def _content(name: str) -> bytes:
    found = finders.find(name)
    return Path(found).read_bytes() if found else b""


@cache
def _version(name: str) -> str:
    return hashlib.sha256(_content(name)).hexdigest()[:12]


@cache
def _compressed(name: str) -> bytes:
    """On first use, so that there is no step to run after installing, and no folder to lose."""
    return gzip.compress(_content(name), compresslevel=6, mtime=0)


class VersionedStorage(StaticFilesStorage):
    """A file's address changes with its content."""

    def url(self, name: str | None) -> str:
        address = super().url(name)
        return f"{address}?v={_version(name)}" if name and name.endswith(_COMPRESSIBLE) else address


class StaticFiles(WhiteNoiseMiddleware):
    def __call__(self, request: HttpRequest) -> Any:
        response, path = super().__call__(request), request.path_info
        if path not in self.files or not path.endswith(_COMPRESSIBLE):
            return response
        name = path.removeprefix(self.static_prefix)
        response["Vary"] = "Accept-Encoding"
        if request.GET.get("v") == _version(name):
            response["Cache-Control"] = _FOR_GOOD
        accepted = re_accepts_gzip.search(request.headers.get("Accept-Encoding", ""))
        if accepted and request.method == "GET" and response.status_code == 200:
            response.streaming_content = [_compressed(name)]
            del response["ETag"]  # It is that of the plain file. Last-Modified serves both.
            response["Content-Encoding"], response["Content-Length"] = "gzip", len(_compressed(name))
        return response
