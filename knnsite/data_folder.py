"""The folder that holds the database, the secret key, uploads and caches."""

import os
import secrets
import stat
import tempfile
from contextlib import suppress
from pathlib import Path


def private_folder(path: Path) -> Path:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    if path.stat().st_mode & stat.S_ISVTX:
        raise ValueError(f"all users share {path}. Name a folder inside it.")
    if path.stat().st_mode & 0o077:
        path.chmod(0o700)
    return path


def secret_key(folder: Path) -> str:
    """The stored key, made on first use. A hard link is atomic, so racing processes agree on one."""
    path = folder / "secret_key"
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=folder) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.fsync(draft.fileno())
            path.hardlink_to(draft.name)
    return path.read_text()
