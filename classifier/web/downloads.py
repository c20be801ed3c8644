"""Files as HTTP responses, the same from the pages and the API."""

from pathlib import Path
from uuid import UUID

from django.http import FileResponse, StreamingHttpResponse
from django.utils.http import content_disposition_header

from classifier.models import Dataset
from classifier.services.access import Actor
from classifier.services.files.file_options import parse_options
from classifier.services.files.uploads import get_download
from classifier.tables.options import FILE_TYPES, ClassifyOptions


def export_response(
    dataset: Dataset, wanted: str | None, *, label: str, search: str
) -> StreamingHttpResponse:
    from classifier.services.files.exports import export_chunks  # Loads pyarrow, which few requests need.

    kind = parse_options({"type": wanted}, ClassifyOptions).type
    disposition = content_disposition_header(True, f"{dataset.slug}.{kind}")
    return StreamingHttpResponse(
        export_chunks(dataset, kind, label=label, search=search),
        content_type=FILE_TYPES[kind],
        headers={"Content-Disposition": disposition},
    )


def download_response(user: Actor, job_id: UUID) -> FileResponse:
    path, name = get_download(user=user, job_id=job_id)
    content_type = FILE_TYPES.get(Path(name).suffix[1:], "text/tab-separated-values; charset=utf-8")
    return FileResponse(path.open("rb"), as_attachment=True, filename=name, content_type=content_type)
