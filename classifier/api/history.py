from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from classifier.api import paging, shapes
from classifier.models import Change, Role
from classifier.services.access import get_dataset
from classifier.services.inputs import object_with, whole_field
from classifier.services.store.history import changes_of, undo


def _describe(change: Change) -> dict[str, Any]:
    return {
        "revision": change.revision,
        "time": change.time,
        "user": change.user and change.user.username,
        "summary": change.summary,
        "undo": change.state,
    }


class History(APIView):
    @extend_schema(parameters=paging.PARAMETERS, responses=shapes.RevisionPage)
    def get(self, request: Request, slug: str) -> Response:
        """Who changed what and when, newest first."""
        changes = changes_of(user=request.user, dataset=get_dataset(user=request.user, slug=slug))
        page, link = paging.paginate(request, changes, "-revision")
        return Response({"results": [_describe(change) for change in page], "next": link})


class Undo(APIView):
    @extend_schema(request=shapes.Undo, responses=shapes.Revision)
    def post(self, request: Request, slug: str) -> Response:
        """Take back the latest change that still stands, and return it."""
        dataset = get_dataset(user=request.user, slug=slug, role=Role.EDITOR)
        given = object_with(request.data, ["revision"], what="The request").get("revision")
        revision = None if given is None else whole_field(given, "revision")
        return Response(_describe(undo(user=request.user, dataset=dataset, revision=revision)))
