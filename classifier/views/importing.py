"""Importing in the browser: choose a file, look over the preview, confirm."""

import zlib
from typing import TYPE_CHECKING, Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from classifier.errors import BadInput, TooLarge
from classifier.forms.errors import show_refusal
from classifier.forms.files import FileForm, ReadingForm
from classifier.forms.importing import ImportForm, choices_from, moved_choices, split_choices
from classifier.kinds import KINDS
from classifier.models import Dataset, Role
from classifier.services.access import get_dataset, require_sign_in
from classifier.services.files.descriptions import has_description
from classifier.services.files.drafts import ImportDraft, discard_draft, find_draft, get_draft, make_draft
from classifier.services.files.file_options import file_stem, parse_options
from classifier.services.files.uploads import import_options, start_import
from classifier.services.store.schema import schema_of
from classifier.tables.options import ROLE_OPTIONS, ImportOptions
from classifier.values import quote
from classifier.views.renamed import renamed_features

if TYPE_CHECKING:
    from classifier.services.files.previews import Preview


def _dataset(request: HttpRequest, slug: str) -> Dataset | None:
    dataset = get_dataset(user=request.user, slug=slug, role=Role.EDITOR) if slug else None
    require_sign_in(request.user)
    return dataset


@require_http_methods(["GET", "HEAD", "POST"])
def choose(request: HttpRequest, slug: str = "") -> HttpResponse:
    dataset = _dataset(request, slug)
    earlier = find_draft(user=request.user, token=request.GET.get("corrects", ""))
    form = FileForm(request.POST, request.FILES) if request.method == "POST" else FileForm()
    if form.is_valid():
        file = form.cleaned_data["file"]
        try:
            draft = make_draft(user=request.user, upload=file, name=file.name)
        except TooLarge as error:
            show_refusal(form, error)
        else:
            if earlier:
                draft.choices, draft.headings = earlier.choices, earlier.headings
                discard_draft(user=request.user, token=earlier.token)
            elif not (dataset or has_description(draft.file)):
                draft.choices = {"name": file_stem(draft.name), "tune": "on"}
            draft.save()
            return redirect(f"{request.path}{draft.token}/")
    return render(request, "files/choose.html", {"dataset": dataset, "form": form, "earlier": earlier})


@require_http_methods(["GET", "HEAD", "POST"])
def preview(request: HttpRequest, token: UUID, slug: str = "") -> HttpResponse:
    dataset = _dataset(request, slug)
    draft = get_draft(user=request.user, token=token)
    if request.method != "POST":
        form, shown = _preview_of(draft, dataset)
        if _follow_columns(request, draft, shown):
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
    if action == "confirm" and request.POST.get("choices") != _checked(draft, dataset):
        raise BadInput("The choices or the samples were changed after that check. Check the file again.")
    reading = _reading(draft)
    if action != "confirm":
        _keep_choices(request, draft)
    if action == "correct":
        return redirect(f"{request.path.removesuffix(f'{draft.token}/')}?corrects={draft.token}")
    if action not in ("import", "check", "confirm"):
        return redirect(request.path)
    form = ImportForm(draft.choices)
    if not form.is_valid() or (action != "confirm" and not _was_seen(request, draft, dataset, reading)):
        return redirect(request.path)
    dry_run = action == "check" or (action == "import" and dataset is not None)
    given = form.options() | {"dry_run": dry_run}
    options = import_options(given, dataset=dataset, file=draft.file, name=draft.name)
    options |= {"draft": draft.token, "back": request.path, "choices": _checked(draft, dataset)}
    job = start_import(user=request.user, dataset=dataset, upload=draft.copy_for_job(), options=options)
    return redirect(job)


def _reading(draft: ImportDraft) -> list[str | None]:
    return [draft.choices.get(name) for name in ReadingForm.base_fields]


def _keep_choices(request: HttpRequest, draft: ImportDraft) -> None:
    """A page that showed no columns, or other ones, says nothing about these."""
    general, about_columns = split_choices(choices_from(request.POST, draft.choices))
    if request.POST.get("columns") != _fingerprint(draft.headings):
        about_columns = split_choices(draft.choices)[1]
    draft.choices = general | about_columns
    draft.save()


def _was_seen(
    request: HttpRequest, draft: ImportDraft, dataset: Dataset | None, reading: list[str | None]
) -> bool:
    """Whether the page, made with `reading`, showed these columns. Refuses if a question is open."""
    if dataset or reading != _reading(draft):
        _, shown = _preview_of(draft, dataset)
        if _follow_columns(request, draft, shown):
            return False
        if shown.repeated_ids and "repeats" not in draft.choices:
            column = quote(shown.repeated_ids.column)
            raise BadInput(f"Say whether the rows that repeat a stored {column} update samples or are new.")
    return request.POST.get("columns") == _fingerprint(draft.headings)


def _follow_columns(request: HttpRequest, draft: ImportDraft, shown: "Preview") -> bool:
    """Choices go by position, so they move with their headings when the file reads as other columns."""
    if not shown.columns or shown.headings == draft.headings:
        return False
    earlier, draft.headings = draft.headings, shown.headings
    if earlier:
        draft.choices = moved_choices(draft.choices, earlier, draft.headings)
        messages.info(request, "The file now reads as other columns. Look over their roles.")
    draft.save()
    return bool(earlier)


def _checked(draft: ImportDraft, dataset: Dataset | None) -> str:
    """What a confirmation is for. Replacing must not take away samples that the check did not count."""
    replaces = dataset and draft.choices.get("mode") == "replace"
    return _fingerprint((draft.choices, dataset and replaces and dataset.revision))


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
    form.offer_sheets(shown.sheets)
    form.propose_label_kind(shown.label_kind)
    chosen, related = form.roles(), {draft.choices.get("group"), draft.choices.get("time")}
    listed = {column.position for column in shown.listed}
    labels = [str(column.position) for column in shown.columns if column.role == "label"]
    misread = not shown.table or shown.problem_field in ReadingForm.base_fields.keys() - {"date_order"}
    return {
        "dataset": dataset,
        "draft": draft,
        "form": form,
        "preview": shown,
        "columns": [(column, chosen.get(column.position, "")) for column in shown.listed],
        "split_columns": [c for c in shown.columns if c.position in listed or str(c.position) in related],
        "label": labels[0] if labels else draft.choices.get("label", ""),
        "renamed": renamed_features(shown, schema_of(dataset).names, form.matches()) if dataset else [],
        "fingerprint": _fingerprint(shown.headings),
        "roles": [role for role in ROLE_OPTIONS if not (dataset and role in KINDS)],
        "open_reading": form.reading_is_set() or misread,
    }
