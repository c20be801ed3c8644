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


def is_borrowed(folder: Path) -> bool:
    """Whether root is working in another user's folder, as it does for a service's commands."""
    return os.geteuid() == 0 and folder.stat().st_uid != 0


def give_back(folder: Path) -> None:
    """Give the folder's owner whatever root made in it, but nothing that a link leads to."""
    owner = folder.stat()
    for _, folders, files, parent in os.fwalk(folder):
        for name in (*folders, *files):
            with suppress(OSError):  # the running site has moved it
                found = os.lstat(name, dir_fd=parent)
                if found.st_uid == 0 and (found.st_nlink == 1 or stat.S_ISDIR(found.st_mode)):
                    os.chown(name, owner.st_uid, owner.st_gid, dir_fd=parent, follow_symlinks=False)
