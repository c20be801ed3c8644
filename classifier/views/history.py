"""Who changed what, and taking it back."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from classifier.errors import Conflict
from classifier.models import Role
from classifier.services.access import get_dataset
from classifier.services.inputs import whole_field
from classifier.services.store import history as changes
from classifier.views.paging import page_of


@require_safe
def history(request: HttpRequest, slug: str) -> HttpResponse:
    dataset = get_dataset(user=request.user, slug=slug, role=Role.EDITOR)
    page = page_of(request, changes.changes_of(user=request.user, dataset=dataset), "-revision")
    context = {"dataset": dataset, "page": page, "latest": changes.next_to_undo(dataset)}
    return render(request, "datasets/history.html", context)


@require_POST
def undo(request: HttpRequest, slug: str) -> HttpResponse:
    """Only the change that the page showed, so a second click or another's edit undoes nothing unseen."""
    dataset = get_dataset(user=request.user, slug=slug, role=Role.EDITOR)
    revision = whole_field(request.POST.get("revision", ""), "revision")
    try:
        change = changes.undo(user=request.user, dataset=dataset, revision=revision)
        messages.success(request, f"Undid: {change.summary}")
    except Conflict as error:
        messages.error(request, error.message)
    return redirect("history", slug)
