"""Starting a dataset by typing its features, or by copying another."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from classifier.forms.datasets import CopyForm, NewDatasetForm
from classifier.forms.errors import showing_refusals
from classifier.services.access import get_dataset, require_sign_in
from classifier.services.copying import start_copy
from classifier.services.store.datasets import create_dataset
from classifier.values import MAX_TEXT


@require_http_methods(["GET", "HEAD", "POST"])
def new(request: HttpRequest) -> HttpResponse:
    require_sign_in(request.user)
    form = NewDatasetForm(request.POST or None)
    if form.is_valid():
        with showing_refusals(form):
            return redirect(create_dataset(user=request.user, data=form.definition(), k_follows_size=True))
    return render(request, "datasets/new.html", {"form": form})


@require_http_methods(["GET", "HEAD", "POST"])
def copy(request: HttpRequest, slug: str) -> HttpResponse:
    dataset = get_dataset(user=request.user, slug=slug)
    require_sign_in(request.user)
    posted = request.POST if request.method == "POST" else None
    form = CopyForm(posted, initial={"name": f"Copy of {dataset.name}"[:MAX_TEXT]})
    if form.is_valid():
        with showing_refusals(form):
            return redirect(start_copy(user=request.user, dataset=dataset, name=form.cleaned_data["name"]))
    return render(request, "datasets/copy.html", {"dataset": dataset, "form": form})
