from typing import Annotated, Any
from uuid import UUID

from django.core.files.uploadedfile import UploadedFile
from django.http import FileResponse, StreamingHttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter
from msgspec import Meta
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.views import APIView

from classifier.api.codec import Reply
from classifier.api.jobs import JobState, started
from classifier.api.openapi import documented
from classifier.errors import BadInput
from classifier.models import Role
from classifier.services.access import get_dataset, require_sign_in
from classifier.services.files import uploads
from classifier.services.files.file_options import options_of
from classifier.tables.options import FILE_TYPES, ClassifyOptions, FileOptions, ImportOptions, doc
from classifier.web.downloads import download_response, export_response

_A_FILE = {(200, media.split(";")[0]): OpenApiTypes.BINARY for media in FILE_TYPES.values()}
_FILTERS = [OpenApiParameter(name, description="As in the list of samples") for name in ("label", "search")]
_Upload = Annotated[str, Meta(extra_json_schema={"format": "binary"})]


class ImportBody(ImportOptions, kw_only=True):
    file: _Upload
    dataset: Annotated[str, doc("The slug of the dataset to add to.")] = ""


class ClassifyBody(ClassifyOptions, kw_only=True):
    file: _Upload


def _file_and_options(request: Request, shape: type[FileOptions]) -> tuple[Any, dict[str, Any]]:
    require_sign_in(request.user)
    multipart = request.content_type.startswith(MultiPartParser.media_type)
    files = request.FILES.getlist("file") if multipart else []
    if len(files) != 1 or not isinstance(files[0], UploadedFile):
        raise BadInput("Send one file, as the part `file` of a multipart/form-data body.", field="file")
    repeating = [option.name for option in options_of(shape).values() if option.repeats]
    return files[0], {name: each if name in repeating else each[-1] for name, each in request.POST.lists()}


class Imports(APIView):
    parser_classes = [MultiPartParser]

    @documented(JobState, form=ImportBody, status=202)
    def post(self, request: Request) -> Reply:
        """Import a table: give `label` to start a dataset, or `dataset` to add to one."""
        file, given = _file_and_options(request, ImportOptions)
        slug = given.pop("dataset", "")
        dataset = get_dataset(user=request.user, slug=slug, role=Role.EDITOR) if slug else None
        options = uploads.import_options(given, dataset=dataset, file=file, name=file.name)
        return started(uploads.start_import(user=request.user, dataset=dataset, upload=file, options=options))


class ClassifyFile(APIView):
    parser_classes = [MultiPartParser]

    @documented(JobState, form=ClassifyBody, status=202)
    def post(self, request: Request, slug: str) -> Reply:
        """Classify every row of a table."""
        dataset = get_dataset(user=request.user, slug=slug)
        file, given = _file_and_options(request, ClassifyOptions)
        options = uploads.classify_options(given, name=file.name)
        return started(
            uploads.start_classify_file(user=request.user, dataset=dataset, upload=file, options=options)
        )


class Export(APIView):
    @documented(
        _A_FILE, parameters=[OpenApiParameter("type", enum=list(FILE_TYPES), default="csv"), *_FILTERS]
    )
    def get(self, request: Request, slug: str) -> StreamingHttpResponse:
        """The samples as a file. A workbook or a Parquet file also holds the roles and the tuning."""
        dataset, query = get_dataset(user=request.user, slug=slug), request.query_params
        label, search = query.get("label", ""), query.get("search", "")
        return export_response(dataset, query.get("type"), label=label, search=search)


class Download(APIView):
    @documented(_A_FILE)
    def get(self, request: Request, id: UUID) -> FileResponse:
        """The file that a classify-file job wrote."""
        return download_response(request.user, id)
