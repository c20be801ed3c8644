"""Django's upload handlers, reading as much at once as gunicorn does.

With smaller reads, gunicorn copies the rest of its buffer again for each.
"""

from django.core.files.uploadhandler import MemoryFileUploadHandler, TemporaryFileUploadHandler

_CHUNK_BYTES = 1 << 20


class SmallUploads(MemoryFileUploadHandler):
    chunk_size = _CHUNK_BYTES


class LargeUploads(TemporaryFileUploadHandler):
    chunk_size = _CHUNK_BYTES
