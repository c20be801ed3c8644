from typing import Annotated

from msgspec import Meta, Struct
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from classifier.api import paging
from classifier.api.openapi import documented
from classifier.api.paging import Listing
from classifier.models import Change, Role
from classifier.services.access import get_dataset
from classifier.services.inputs import object_with, whole_field
from classifier.services.store.history import changes_of, undo


class Revision(Struct):
    revision: int
    time: Annotated[str, Meta(extra_json_schema={"format": "date-time"})]
    user: str | None
    summary: str
    undo: Change.State


class UndoRequest(Struct):
    """With `revision`, undo only if that is the latest change."""

    revision: int | None = None


def _describe(change: Change) -> Revision:
    user, state = change.user.username if change.user else None, Change.State(change.state)
    return Revision(change.revision, change.time.isoformat(), user, change.summary, state)


class History(APIView):
    @documented(Listing[Revision], parameters=paging.PARAMETERS)
    def get(self, request: Request, slug: str) -> Response:
        """Who changed what and when, newest first."""
        changes = changes_of(user=request.user, dataset=get_dataset(user=request.user, slug=slug))
        page, link = paging.paginate(request, changes, "-revision")
        return Response(Listing([_describe(change) for change in page], link))


class Undo(APIView):
    @documented(Revision, request=UndoRequest)
    def post(self, request: Request, slug: str) -> Response:
        """Take back the latest change that still stands, and return it."""
        dataset = get_dataset(user=request.user, slug=slug, role=Role.EDITOR)
        given = object_with(request.data, UndoRequest, what="The request").get("revision")
        revision = None if given is None else whole_field(given, "revision")
        return Response(_describe(undo(user=request.user, dataset=dataset, revision=revision)))
