"""Starting the jobs that read a file, and handing out what they write."""

from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any
from uuid import UUID

from django.conf import settings
from msgspec import to_builtins

from classifier.errors import BadInput, NotFound
from classifier.models import Dataset, Job
from classifier.services.access import Actor
from classifier.services.files.descriptions import has_description
from classifier.services.files.file_options import file_name, parse_options
from classifier.services.work.jobs import get_job, start_job
from classifier.tables.options import ClassifyOptions, ImportOptions, check_upload_size

# A file this large takes long enough that other jobs should not wait behind it.
LONG_BYTES = 5_000_000
# Bytes of items times samples: a few seconds, where the index can rule little out.
LONG_SEARCH = 10**11

Upload = IO[bytes] | Path


def import_options(
    given: Mapping[str, Any], *, dataset: Dataset | None, file: Upload, name: object
) -> dict[str, Any]:
    """A job's options for importing the file, which the user calls `name`."""
    options = parse_options(given, ImportOptions)
    if dataset is None and not options.label and not has_description(file):
        raise BadInput("Give label (a column) to start a dataset, or dataset to add to one.", field="label")
    return to_builtins(options) | {"file_name": file_name(name)}


def classify_options(given: Mapping[str, Any], *, name: object) -> dict[str, Any]:
    return to_builtins(parse_options(given, ClassifyOptions)) | {"file_name": file_name(name)}


def start_import(*, user: Actor, dataset: Dataset | None, upload: Upload, options: Mapping[str, Any]) -> Job:
    """`options` are from `import_options`."""
    long = checked_size(upload) > LONG_BYTES
    return start_job(user=user, kind="import", dataset=dataset, options=options, upload=upload, long=long)


def start_classify_file(*, user: Actor, dataset: Dataset, upload: Upload, options: Mapping[str, Any]) -> Job:
    """`options` are from `classify_options`."""
    size = checked_size(upload)
    long = size > LONG_BYTES / 5 or size * dataset.sample_count > LONG_SEARCH
    return start_job(
        user=user, kind="classify_file", dataset=dataset, options=options, upload=upload, long=long
    )


def checked_size(upload: Any) -> int:
    size = upload.stat().st_size if isinstance(upload, Path) else upload.size
    check_upload_size(size, settings.LIMITS)
    return size


def download_path(job: Job) -> Path:
    return job.folder / "download"


def get_download(*, user: Actor, job_id: UUID) -> tuple[Path, str]:
    """A finished job's file, and the name to save it under."""
    job = get_job(user=user, job_id=job_id)
    if job.state != Job.State.DONE or not download_path(job).is_file():
        raise NotFound("This job has no file to download. Files are cleared away after a day.")
    return download_path(job), (job.result or {})["file_name"]
