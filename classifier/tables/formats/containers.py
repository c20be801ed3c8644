"""What a file is, told by its first bytes and not by its name."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from classifier.errors import BadInput

_OTHER_PACKINGS = {
    b"BZh91AY": "bzip2",
    b"\xfd7zXZ\x00": "xz",
    b"\x28\xb5\x2f\xfd": "Zstandard",
    b"7z\xbc\xaf": "7-Zip",
    b"Rar!\x1a": "RAR",
}


def starts_with(file: Path | IO[bytes], signature: bytes) -> bool:
    if isinstance(file, Path):
        with file.open("rb") as opened:
            return starts_with(opened, signature)
    found = file.read(len(signature)) == signature
    file.seek(0)
    return found


def is_parquet(file: Path | IO[bytes]) -> bool:
    """A table's first heading may be the gene PAR1, but no control character follows that."""
    return any(starts_with(file, b"PAR1" + after) for after in (b"\x15", b"\x26", b"\x19", b"\x00"))


def is_gzipped(path: Path) -> bool:
    return starts_with(path, b"\x1f\x8b")


@contextmanager
def unpacked(path: Path) -> Iterator[IO[bytes]]:
    """A text file's bytes, gzipped or not."""
    for signature, packing in _OTHER_PACKINGS.items():
        if starts_with(path, signature):
            raise BadInput(f"The file is packed with {packing}. Unpack it first, or pack it with gzip.")
    try:
        with gzip.open(path) if is_gzipped(path) else path.open("rb") as file:
            yield cast(IO[bytes], file)
    except (gzip.BadGzipFile, zlib.error, EOFError):
        raise BadInput("This gzip file is damaged or cut short.") from None
