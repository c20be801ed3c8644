"""Classifying one item, and keeping it as a sample."""

from typing import Any

import orjson
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from classifier.errors import BadInput, TooLarge
from classifier.forms.errors import show_refusal
from classifier.forms.items import ItemForm, PasteForm, SaveForm, texts_of
from classifier.models import Role
from classifier.services.access import get_dataset, role_of
from classifier.services.answering.items import example_item, split_row
from classifier.services.arrays import snapshots
from classifier.services.display.plots import counted_features, default_axes, plot_data
from classifier.services.inputs import whole_field
from classifier.services.store.browsing import read_sample
from classifier.services.store.samples import add_samples
from classifier.values import quote
from classifier.views.results import result_of

_WIDEST_ALONG_FEATURES = 10
# Quoted inside another address, a link may grow threefold.
_LONGEST_WAY_BACK = 1200


@require_http_methods(["GET", "HEAD", "POST"])
def classify(request: HttpRequest, slug: str) -> HttpResponse:
    dataset = get_dataset(user=request.user, slug=slug)
    snapshot = snapshots.current(dataset)
    data = request.POST if request.method == "POST" else request.GET
    if "sample" in data:
        sample = read_sample(dataset, whole_field(data["sample"], "sample"))
        values = [sample.values.get(name) for name in snapshot.schema.names]
        return _page(request, ItemForm(snapshot, texts_of(snapshot.schema, values)), origin=sample)
    form = ItemForm(snapshot, data.dict())
    if request.method == "POST" and "HX-Request" in request.headers:
        context = answer_context(request, form) | {"brief": "brief" in request.GET}
        return render(request, "classify/update.html", context)
    return _link_or_page(request, form) if request.method == "POST" else _page(request, form)


@require_safe
@never_cache
def example(request: HttpRequest, slug: str) -> HttpResponse:
    snapshot = snapshots.current(get_dataset(user=request.user, slug=slug))
    return _link_or_page(request, ItemForm(snapshot, texts_of(snapshot.schema, example_item(snapshot))))


@require_POST
def paste(request: HttpRequest, slug: str) -> HttpResponse:
    snapshot = snapshots.current(get_dataset(user=request.user, slug=slug))
    pasted = PasteForm(request.POST)
    try:
        cells = split_row(snapshot.schema, request.POST.get("row", ""))
    except BadInput as error:
        pasted.add_error("row", error.message)
        return _page(request, ItemForm(snapshot, {}), paste_form=pasted)
    return _link_or_page(request, ItemForm(snapshot, texts_of(snapshot.schema, cells)))


@require_POST
def save(request: HttpRequest, slug: str) -> HttpResponse:
    dataset = get_dataset(user=request.user, slug=slug, role=Role.EDITOR)
    form = ItemForm(snapshots.current(dataset), {"item": request.POST.get("item", "")})
    if not form.is_valid():
        return _page(request, form)
    sample = {key: request.POST.get(key, "") for key in ("label", "name")} | {"values": form.values}
    try:
        (saved,) = add_samples(user=request.user, dataset=dataset, samples=[sample])
    except (BadInput, TooLarge) as error:
        save_form = SaveForm(form.schema, request.POST)
        show_refusal(save_form, error)
        return _page(request, form, save_form=save_form)
    messages.success(request, f"Saved as a sample of {quote(saved.label)}. It counts from now on.")
    return redirect(f"{dataset.get_absolute_url()}?sample={saved.id}")


@require_POST
def plot(request: HttpRequest, slug: str) -> HttpResponse:
    """Posted to, since a wide item does not fit in an address."""
    with snapshots.pinned(get_dataset(user=request.user, slug=slug)) as snapshot:
        form = ItemForm(snapshot, request.POST.dict())
        values = list((form.values or {}).values()) if form.is_valid() else []
        axes = _axes(form, request.GET)
        item = values if any(each is not None for each in values) else None
        drawn = plot_data(snapshot, form.settings, item, axes)
    data = vars(drawn) | {"fields": [form.field_names[place] for place in axes or ()]}
    return HttpResponse(orjson.dumps(data, option=orjson.OPT_SERIALIZE_NUMPY), "application/json")


def _axes(form: ItemForm, data: QueryDict) -> list[int] | None:
    if data.get("view") == "projection":
        return None
    chosen = [form.field_names.index(name) for name in map(data.get, "xy") if name in form.field_names]
    return list(dict.fromkeys(chosen)) or default_axes(form.snapshot)


def _link_or_page(request: HttpRequest, form: ItemForm) -> HttpResponse:
    """Going to the result's own address lets it be reloaded and shared."""
    if form.is_valid() and form.query and "#" not in form.link():
        return redirect(form.link())
    return _page(request, form)


def _page(request: HttpRequest, form: ItemForm, **extra: object) -> HttpResponse:
    context = answer_context(request, form) | plot_context(form) | {"paste_form": PasteForm()} | extra
    return render(request, "classify/page.html", context)


def answer_context(request: HttpRequest, form: ItemForm) -> dict[str, Any]:
    dataset = form.schema.dataset
    result, may_edit = result_of(form), role_of(request.user, dataset) >= Role.EDITOR
    context = {"dataset": dataset, "form": form, "result": result, "may_edit": may_edit}
    if result and may_edit:
        context["save_form"] = SaveForm(form.schema, label=result.answer.label)
        link = form.link()
        context["way_back"] = link if len(link) <= _LONGEST_WAY_BACK else dataset.get_absolute_url()
    return context


def plot_context(form: ItemForm) -> dict[str, Any]:
    """The choice of what to draw, which there is only with more than two features."""
    schema, places = form.schema, counted_features(form.schema)
    if len(places) <= 2:
        return {}
    x, y = (form.field_names[place] for place in default_axes(form.snapshot))
    return {
        "plot_choices": [(form.field_names[place], schema.names[place]) for place in places],
        "plot_axes": [("x", "Across", x), ("y", "Up", y)],
        "projected": len(places) > _WIDEST_ALONG_FEATURES or set(places) <= set(schema.layout.coded),
    }
