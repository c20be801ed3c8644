"""Samples and their index as one file, which every worker maps into memory.

The file is a prefix (layout version, checksum of the rest, header length), a JSON header that lists the
arrays, and then the arrays, each starting on a cache line.
"""

import json
import mmap
import os
import struct
import weakref
import zlib
from pathlib import Path

import numpy as np

from classifier.knn.arrays import CACHE_LINE, round_up
from classifier.knn.body import Body
from classifier.knn.samples import Samples

# Raise the number whenever the arrays, or what the kernels take them to mean, change.
LAYOUT = b"knnsite samples 11"
_PREFIX = struct.Struct("<32sII")
_EDITS = ("dead", "tail_values", "tail_labels", "tail_ids")


class DamagedCache(Exception):
    """The file is missing, damaged or from another version. Build the samples again."""


def save(samples: Samples, path: str | Path) -> None:
    arrays = samples.body.arrays() | {name: getattr(samples.rows, name) for name in _EDITS}
    header = json.dumps([(name, array.dtype.str, array.shape) for name, array in arrays.items()]).encode()
    checksum = 0
    with Path(path).open("wb") as file:
        file.seek(_PREFIX.size)
        for content in (header, *(array.reshape(-1).data for array in arrays.values())):
            file.write(content)
            padding = bytes(-file.tell() % CACHE_LINE)
            file.write(padding)
            checksum = zlib.crc32(padding, zlib.crc32(content, checksum))
        file.seek(0)
        file.write(_PREFIX.pack(LAYOUT, checksum, len(header)))


def load(path: str | Path) -> Samples:
    try:
        file = _MappedFile(path)
        arrays = file.arrays()
    except (OSError, ValueError, struct.error) as error:
        raise DamagedCache(f"{path}: {error}") from error
    dead, tail_values, tail_labels, tail_ids = (arrays.pop(name) for name in _EDITS)
    samples = Samples(Body.from_arrays(arrays, file.intact))
    if len(dead) or len(tail_ids):
        return samples.edited(samples.body.ids[dead], tail_ids, tail_values, tail_labels)
    return samples


class _MappedFile:
    def __init__(self, path: str | Path):
        self._descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor)
        self._as_opened = self._state()

    def _state(self) -> tuple[int, int]:
        status = os.fstat(self._descriptor)
        return status.st_size, status.st_mtime_ns

    def intact(self) -> bool:
        return self._state() == self._as_opened

    def arrays(self) -> dict[str, np.ndarray]:
        # Checked by reading: a mapped file that is cut short meanwhile would kill the process.
        with os.fdopen(self._descriptor, "rb", closefd=False) as file:
            layout, expected, header_size = _PREFIX.unpack(file.read(_PREFIX.size))
            if layout.rstrip(b"\0") != LAYOUT:
                raise ValueError("it has another layout")
            checksum = 0
            while chunk := file.read(1 << 18):
                checksum = zlib.crc32(chunk, checksum)
            if checksum != expected:
                raise ValueError("its checksum is wrong")
            file.seek(_PREFIX.size)
            header = json.loads(file.read(min(header_size, self._as_opened[0])))
        content = mmap.mmap(self._descriptor, 0, access=mmap.ACCESS_READ)
        arrays = {}
        end = _PREFIX.size + header_size
        for name, dtype, shape in header:
            start = round_up(end, CACHE_LINE)
            arrays[name] = np.frombuffer(content, dtype, int(np.prod(shape)), start).reshape(shape)
            end = start + arrays[name].nbytes
        return arrays
