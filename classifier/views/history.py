"""Who changed what, taking it back, and doing it again."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from classifier.errors import Conflict
from classifier.models import Dataset, Role
from classifier.services.access import get_dataset
from classifier.services.inputs import whole_field
from classifier.services.store import history as changes
from classifier.views.paging import page_of


@require_safe
def history(request: HttpRequest, slug: str) -> HttpResponse:
    dataset = get_dataset(user=request.user, slug=slug, role=Role.EDITOR)
    page = page_of(request, changes.changes_of(user=request.user, dataset=dataset), "-revision")
    context = {"latest": changes.next_to_undo(dataset), "undone": changes.next_to_redo(dataset)}
    return render(request, "datasets/history.html", context | {"dataset": dataset, "page": page})


def undo(request: HttpRequest, slug: str) -> HttpResponse:
    """Undoes or redoes only the change that the page showed, so another's edit is never undone unseen."""
    if request.method != "POST":
        return redirect("history", slug)
    dataset = get_dataset(user=request.user, slug=slug, role=Role.EDITOR)
    verb, act = ("Redid", changes.redo) if "redo" in request.POST else ("Undid", changes.undo)
    revision = whole_field(request.POST.get("revision", ""), "revision")
    if act is changes.undo and (question := confirm_undo(request, dataset, revision)):
        return question
    try:
        change = act(user=request.user, dataset=dataset, revision=revision)
        messages.success(request, f"{verb}: {change.summary}")
    except Conflict as error:
        messages.error(request, error.message)
    return redirect("history", slug)


def confirm_undo(request: HttpRequest, dataset: Dataset, revision: int) -> HttpResponse | None:
    """The page that asks first, if this undo needs one. Its answer is posted to the same address."""
    change = changes.next_to_undo(dataset)
    if "confirmed" in request.POST or not change or change.revision != revision:
        return None
    if not changes.needs_confirming(request.user, change):
        return None
    context = {"dataset": dataset, "change": change, "is_import": changes.is_import(change)}
    return render(request, "history/undo.html", context | {"days": changes.REDO_KEPT.days})
