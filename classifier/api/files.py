from typing import Any
from uuid import UUID

from django.core.files.uploadedfile import UploadedFile
from django.http import FileResponse, StreamingHttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from classifier.api.jobs import JobState, started
from classifier.api.openapi import documented
from classifier.errors import BadInput
from classifier.models import Role
from classifier.services.access import get_dataset, require_sign_in
from classifier.services.files import uploads
from classifier.services.files.file_options import LISTS
from classifier.tables.options import FILE_TYPES
from classifier.web.downloads import download_response, export_response

_A_FILE = {(200, media.split(";")[0]): OpenApiTypes.BINARY for media in FILE_TYPES.values()}


def _file_and_options(request: Request) -> tuple[Any, dict[str, Any]]:
    require_sign_in(request.user)
    multipart = request.content_type.startswith(MultiPartParser.media_type)
    files = request.FILES.getlist("file") if multipart else []
    if len(files) != 1 or not isinstance(files[0], UploadedFile):
        raise BadInput("Send one file, as the part `file` of a multipart/form-data body.", field="file")
    options = {name: values if name in LISTS else values[-1] for name, values in request.POST.lists()}
    return files[0], options


class Imports(APIView):
    parser_classes = [MultiPartParser]

    @documented(JobState, form=dict[str, Any], status=202)
    def post(self, request: Request) -> Response:
        """Import a table: give `label` to start a dataset, or `dataset` to add to one.

        The job's result has `dataset`, `imported`, `updated`, `skipped`, `messages` and `columns`.
        """
        file, given = _file_and_options(request)
        slug = given.pop("dataset", "")
        dataset = get_dataset(user=request.user, slug=slug, role=Role.EDITOR) if slug else None
        options = uploads.import_options(given, dataset=dataset, name=file.name)
        return started(uploads.start_import(user=request.user, dataset=dataset, upload=file, options=options))


class ClassifyFile(APIView):
    parser_classes = [MultiPartParser]

    @documented(JobState, form=dict[str, Any], status=202)
    def post(self, request: Request, slug: str) -> Response:
        """Classify every row of a table.

        The job's result has `revision`, `download`, `rows`, `failed`, `messages` and, if the file has
        the label column, `accuracy`.
        """
        dataset = get_dataset(user=request.user, slug=slug)
        file, given = _file_and_options(request)
        options = uploads.classify_options(given, name=file.name)
        return started(
            uploads.start_classify_file(user=request.user, dataset=dataset, upload=file, options=options)
        )


class Export(APIView):
    @documented(_A_FILE, parameters=[OpenApiParameter("type", enum=list(FILE_TYPES), default="csv")])
    def get(self, request: Request, slug: str) -> StreamingHttpResponse:
        """All samples, as a file that imports as the same samples."""
        return export_response(get_dataset(user=request.user, slug=slug), request.query_params.get("type"))


class Download(APIView):
    @documented(_A_FILE)
    def get(self, request: Request, id: UUID) -> FileResponse:
        """The file that a classify-file job wrote."""
        return download_response(request.user, id)
