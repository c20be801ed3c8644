"""Importing in the browser: choose a file, look over the preview, confirm."""

import zlib
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from classifier.errors import BadInput, TooLarge
from classifier.forms.errors import show_refusal
from classifier.forms.files import FileForm, ReadingForm
from classifier.forms.importing import ImportForm, choices_from, without_roles
from classifier.kinds import KINDS
from classifier.models import Dataset, Role
from classifier.services.access import get_dataset, require_sign_in
from classifier.services.files.drafts import ImportDraft, get_draft, make_draft
from classifier.services.files.file_options import parse_options
from classifier.services.files.uploads import import_options, start_import
from classifier.tables.options import ROLE_OPTIONS, ImportOptions

if TYPE_CHECKING:
    from classifier.services.files.previews import Preview


def _dataset(request: HttpRequest, slug: str) -> Dataset | None:
    dataset = get_dataset(user=request.user, slug=slug, role=Role.EDITOR) if slug else None
    require_sign_in(request.user)
    return dataset


@require_http_methods(["GET", "HEAD", "POST"])
def choose(request: HttpRequest, slug: str = "") -> HttpResponse:
    dataset = _dataset(request, slug)
    form = FileForm(request.POST, request.FILES) if request.method == "POST" else FileForm()
    if form.is_valid():
        file = form.cleaned_data["file"]
        try:
            draft = make_draft(user=request.user, upload=file, name=file.name)
        except TooLarge as error:
            show_refusal(form, error)
        else:
            draft.choices = {} if dataset else {"name": Path(draft.name).stem, "tune": "on"}
            draft.save()
            return redirect(f"{request.path}{draft.token}/")
    return render(request, "files/choose.html", {"dataset": dataset, "form": form})


@require_http_methods(["GET", "HEAD", "POST"])
def preview(request: HttpRequest, token: UUID, slug: str = "") -> HttpResponse:
    dataset = _dataset(request, slug)
    draft = get_draft(user=request.user, token=token)
    if request.method != "POST":
        form, shown = _preview_of(draft, dataset)
        return render(request, "files/preview.html", _context(draft, dataset, form, shown))
    try:
        return _act(request, draft, dataset)
    except BadInput as error:
        messages.error(request, error.message)
        return redirect(request.path)


def _act(request: HttpRequest, draft: ImportDraft, dataset: Dataset | None) -> HttpResponse:
    """`confirm` comes from the report of what would change, and must be for the choices reported on."""
    action = request.POST.get("action")
    if action == "confirm" and request.POST.get("choices") != _fingerprint(draft.choices):
        raise BadInput("The choices were changed after that check. Check the file again.")
    if action != "confirm":
        _keep_choices(request, draft, dataset)
    if action not in ("import", "check", "confirm"):
        return redirect(request.path)
    form = ImportForm(draft.choices)
    if not form.is_valid() or "columns" not in draft.choices:
        return redirect(request.path)
    dry_run = action == "check" or (action == "import" and dataset is not None)
    options = import_options(form.options() | {"dry_run": dry_run}, dataset=dataset, name=draft.name)
    options |= {"draft": draft.token, "back": request.path, "choices": _fingerprint(draft.choices)}
    job = start_import(user=request.user, dataset=dataset, upload=draft.copy_for_job(), options=options)
    return redirect(job)


def _keep_choices(request: HttpRequest, draft: ImportDraft, dataset: Dataset | None) -> None:
    """Roles go by position, so they are dropped if the file now reads as other columns."""
    earlier, posted = draft.choices, choices_from(request.POST)
    draft.choices = posted
    if any(earlier.get(name) != posted.get(name) for name in ReadingForm.base_fields):
        draft.choices = without_roles(posted)
        _, shown = _preview_of(draft, dataset)
        if _fingerprint([column.name for column in shown.columns]) == posted.get("columns"):
            draft.choices = posted
        else:
            messages.info(request, "The file now reads as other columns. Look over their roles.")
    draft.save()


def _fingerprint(value: object) -> str:
    return str(zlib.crc32(ascii(value).encode()))


def _preview_of(draft: ImportDraft, dataset: Dataset | None) -> tuple[ImportForm, "Preview"]:
    from classifier.services.files.previews import Preview, preview_import  # Loads pyarrow, which is slow.

    form = ImportForm(draft.choices)
    form.full_clean()
    try:
        return form, preview_import(draft.file, parse_options(form.options(), ImportOptions), dataset)
    except BadInput as error:
        return form, Preview(problem=error.message)


def _context(
    draft: ImportDraft, dataset: Dataset | None, form: ImportForm, shown: "Preview"
) -> dict[str, Any]:
    chosen = form.roles()
    roles = [role for role in ROLE_OPTIONS if not (dataset and role in KINDS)]
    misread = not shown.table or shown.problem_field in ReadingForm.base_fields
    return {
        "dataset": dataset,
        "draft": draft,
        "form": form,
        "preview": shown,
        "columns": [(column, chosen.get(column.position, "")) for column in shown.columns],
        "fingerprint": _fingerprint([column.name for column in shown.columns]),
        "roles": roles,
        "role_counts": Counter(column.role for column in shown.columns if column.role).most_common(),
        "open_reading": form.reading_is_set() or misread,
    }
