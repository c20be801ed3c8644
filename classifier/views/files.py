"""Classifying a whole file, and downloads."""

from pathlib import Path
from typing import TYPE_CHECKING
from uuid import UUID

from django.http import FileResponse, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from classifier.errors import BadInput, TooLarge
from classifier.forms.errors import show_refusal
from classifier.forms.files import PASTED, ClassifyFileForm
from classifier.models import Dataset, Job
from classifier.services.access import get_dataset, require_sign_in
from classifier.services.files.drafts import ImportDraft, discard_draft, find_draft, make_draft
from classifier.services.files.file_options import parse_options
from classifier.services.files.uploads import classify_options, start_classify_file
from classifier.services.store.schema import schema_of
from classifier.tables.options import ClassifyOptions
from classifier.tables.wording import quoted
from classifier.views.renamed import renamed_features
from classifier.web.downloads import download_response, export_response

if TYPE_CHECKING:
    from classifier.services.files.previews import Preview

# The type of download that is most like an upload, if it is not CSV.
_LIKE = dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "xlsx") | {".parquet": "parquet"}


@require_http_methods(["GET", "HEAD", "POST"])
def classify_file(request: HttpRequest, slug: str) -> HttpResponse:
    dataset = get_dataset(user=request.user, slug=slug)
    require_sign_in(request.user)
    schema = schema_of(dataset)
    earlier = find_draft(user=request.user, token=request.GET.get("again", ""))
    posted = (request.POST, request.FILES) if request.method == "POST" else ()
    labels = [label.text for label in schema.used_labels]
    form = ClassifyFileForm(*posted, labels=labels, initial=earlier.choices if earlier else None)
    form.kept_file = earlier.name if earlier else ""
    if form.is_valid():
        try:
            return redirect(_start(request, dataset, form, earlier))
        except (BadInput, TooLarge) as error:
            show_refusal(form, error)
    context = {"dataset": dataset, "form": form, "features": quoted(schema.names), "renamed": []}
    if earlier:
        shown = _preview_of(earlier, dataset, labels)
        form.offer_sheets(shown.sheets)
        context["renamed"] = renamed_features(shown, schema.names, form.matches())
    return render(request, "files/classify.html", context)


def _start(
    request: HttpRequest, dataset: Dataset, form: ClassifyFileForm, earlier: ImportDraft | None
) -> Job:
    """The file and the choices are kept until the job succeeds, so that a slip costs neither."""
    user, file, given = request.user, form.cleaned_data["file"], form.options()
    name = earlier.name if earlier and not file else file.name
    given["type"] = given["type"] or _LIKE.get(Path(name).suffix.lower(), "csv")
    options = classify_options(given, name=name)
    draft = earlier if earlier and not file else make_draft(user=user, upload=file, name=name)
    if earlier and file:
        discard_draft(user=user, token=earlier.token)
    draft.choices = form.choices()
    draft.save()
    options |= {"draft": draft.token, "back": f"{request.path}?again={draft.token}", "pasted": name == PASTED}
    return start_classify_file(user=user, dataset=dataset, upload=draft.copy_for_job(), options=options)


def _preview_of(draft: ImportDraft, dataset: Dataset, labels: list[str]) -> "Preview":
    from classifier.services.files.previews import preview_items  # Loads pyarrow, which is slow.

    form = ClassifyFileForm(draft.choices, labels=labels)
    form.full_clean()
    return preview_items(draft.file, parse_options(form.options(), ClassifyOptions), dataset)


@require_safe
def export(request: HttpRequest, slug: str) -> StreamingHttpResponse:
    dataset, query = get_dataset(user=request.user, slug=slug), request.GET
    return export_response(
        dataset, query.get("type"), label=query.get("label", ""), search=query.get("q", "")
    )


@require_safe
def download(request: HttpRequest, job_id: UUID) -> FileResponse:
    require_sign_in(request.user)
    return download_response(request.user, job_id)
