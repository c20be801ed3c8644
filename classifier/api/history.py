from collections.abc import Callable
from typing import Annotated

from msgspec import Meta, Struct
from rest_framework.request import Request
from rest_framework.views import APIView

from classifier.api import paging
from classifier.api.codec import Reply
from classifier.api.openapi import documented
from classifier.api.paging import Listing
from classifier.models import Change, Role
from classifier.services.access import get_dataset
from classifier.services.inputs import object_with, whole_field
from classifier.services.store.history import changes_of, redo, undo


class Revision(Struct):
    revision: int
    time: Annotated[str, Meta(extra_json_schema={"format": "date-time"})]
    user: str | None
    summary: str
    undo: Change.State
    redoable: bool


class UndoRequest(Struct):
    """With `revision`, act only if that is the change to be undone or redone."""

    revision: int | None = None


def _describe(change: Change) -> Revision:
    state = Change.State(change.state)
    redoable = state == Change.State.UNDONE and change.undo_bytes > 0
    return Revision(change.revision, change.time.isoformat(), change.author, change.summary, state, redoable)


def _reverse(undo_or_redo: Callable[..., Change], request: Request, slug: str) -> Reply:
    dataset = get_dataset(user=request.user, slug=slug, role=Role.EDITOR)
    given = object_with(request.data, UndoRequest, what="The request").get("revision")
    revision = None if given is None else whole_field(given, "revision")
    return Reply(_describe(undo_or_redo(user=request.user, dataset=dataset, revision=revision)))


class History(APIView):
    @documented(Listing[Revision], parameters=paging.PARAMETERS)
    def get(self, request: Request, slug: str) -> Reply:
        """Who changed what and when, newest first."""
        changes = changes_of(user=request.user, dataset=get_dataset(user=request.user, slug=slug))
        page, link = paging.paginate(request, changes, "-revision")
        return Reply(Listing([_describe(change) for change in page], link))


class Undo(APIView):
    @documented(Revision, request=UndoRequest)
    def post(self, request: Request, slug: str) -> Reply:
        """Take back the latest change that still stands, and return it."""
        return _reverse(undo, request, slug)


class Redo(APIView):
    @documented(Revision, request=UndoRequest)
    def post(self, request: Request, slug: str) -> Reply:
        """Make again the change that was undone last, and return it. Any new edit ends redo."""
        return _reverse(redo, request, slug)
