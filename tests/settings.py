"""The site's settings, on a throwaway data folder."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

os.environ["KNNSITE_DATA_DIR"] = _data_dir = tempfile.mkdtemp(prefix="knnsite-test-")
os.environ.pop("KNNSITE_UPLOAD_DIR", None)
atexit.register(shutil.rmtree, _data_dir, ignore_errors=True)
# Compiled kernels outlive a run, as they take longer to make than the tests take.
os.environ.setdefault("NUMBA_CACHE_DIR", str(Path(__file__).parents[1] / ".numba_cache"))

from knnsite.settings import *  # noqa: E402, F403
from knnsite.settings import DATA_DIR, DATABASES  # noqa: E402

if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A file, since threads and processes do not share a database in memory as they share a real one.
    DATABASES["default"]["TEST"] = {"NAME": str(DATA_DIR / "test.sqlite3")}

RUN_JOBS_INLINE = True
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
