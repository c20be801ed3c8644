"""Classifying a whole file, and downloads."""

from uuid import UUID

from django.http import FileResponse, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from classifier.errors import BadInput, TooLarge
from classifier.forms.errors import show_refusal
from classifier.forms.files import ClassifyFileForm
from classifier.services.access import get_dataset, require_sign_in
from classifier.services.files.uploads import classify_options, start_classify_file
from classifier.services.store.schema import schema_of
from classifier.tables.wording import quoted
from classifier.web.downloads import download_response, export_response


@require_http_methods(["GET", "HEAD", "POST"])
def classify_file(request: HttpRequest, slug: str) -> HttpResponse:
    dataset = get_dataset(user=request.user, slug=slug)
    require_sign_in(request.user)
    schema = schema_of(dataset)
    posted = (request.POST, request.FILES) if request.method == "POST" else ()
    form = ClassifyFileForm(*posted, labels=[label.text for label in schema.used_labels])
    if form.is_valid():
        file = form.cleaned_data["file"]
        try:
            options = classify_options(form.options(), name=file.name) | {"back": request.path}
            return redirect(
                start_classify_file(user=request.user, dataset=dataset, upload=file, options=options)
            )
        except (BadInput, TooLarge) as error:
            show_refusal(form, error)
    context = {"dataset": dataset, "form": form, "features": quoted(schema.names)}
    return render(request, "files/classify.html", context)


@require_safe
def export(request: HttpRequest, slug: str) -> StreamingHttpResponse:
    return export_response(get_dataset(user=request.user, slug=slug), request.GET.get("type"))


@require_safe
def download(request: HttpRequest, job_id: UUID) -> FileResponse:
    require_sign_in(request.user)
    return download_response(request.user, job_id)
