"""Classifying one item, and keeping it as a sample. All the buttons post the page's one form."""

from typing import Any
from urllib.parse import urlencode

import orjson
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.views.decorators.gzip import gzip_page
from django.views.decorators.http import require_http_methods, require_POST

from classifier.errors import BadInput, TooLarge
from classifier.forms import links
from classifier.forms.errors import show_refusal
from classifier.forms.items import ItemForm, PasteForm, SaveForm, texts_of
from classifier.forms.widgets import KeepingSelect
from classifier.knn.reading.where import parse_filter
from classifier.models import Role
from classifier.services.access import get_dataset, role_of
from classifier.services.answering.items import example_item, split_row
from classifier.services.arrays import snapshots
from classifier.services.arrays.snapshots import Snapshot
from classifier.services.display.axes import counted_features, default_axes, drawable, suggested_axes
from classifier.services.display.plots import plot_data
from classifier.services.display.salience import leading_features
from classifier.services.inputs import whole_field
from classifier.services.store.browsing import read_sample
from classifier.services.store.samples import add_samples
from classifier.values import quote
from classifier.views.results import result_of

# Quoted inside another address, a link may grow threefold.
_LONGEST_WAY_BACK = 1200
_MOST_AXES_OFFERED = 1000


@gzip_page
@require_http_methods(["GET", "HEAD", "POST"])
def classify(request: HttpRequest, slug: str) -> HttpResponse:
    snapshot = snapshots.current(get_dataset(user=request.user, slug=slug))
    if request.method != "POST":
        return _open_link(request, snapshot)
    link = links.read(snapshot.schema, request.POST.dict(), posted=True)
    form = ItemForm(snapshot, link.texts)
    if "HX-Request" in request.headers:
        context = answer_context(request, form, brief="brief" in request.GET)
        return render(request, "classify/update.html", context)
    return _page(request, form, link=link) if link.weights_changed else _link_or_page(request, form)


def _open_link(request: HttpRequest, snapshot: Snapshot) -> HttpResponse:
    schema, query = snapshot.schema, request.GET.dict()
    link = links.read(schema, query)
    # `sample` is a stored sample's id, unless it is one of several features that the link names.
    named = link.texts.keys() & texts_of(schema, [None] * len(schema.names))
    if "sample" not in query or len(named) > (schema.place("sample") is not None):
        return _page(request, ItemForm(snapshot, link.texts), link=link)
    sample = read_sample(schema.dataset, whole_field(query["sample"], "sample"))
    texts = texts_of(schema, [sample.values.get(name) for name in schema.names])
    return _page(request, ItemForm(snapshot, link.texts | texts), origin=sample)


@require_POST
def example(request: HttpRequest, slug: str) -> HttpResponse:
    snapshot = snapshots.current(get_dataset(user=request.user, slug=slug))
    texts = texts_of(snapshot.schema, example_item(snapshot))
    return _link_or_page(request, _posted_item(request, snapshot, **texts))


@require_POST
def paste(request: HttpRequest, slug: str) -> HttpResponse:
    snapshot = snapshots.current(get_dataset(user=request.user, slug=slug))
    try:
        cells = split_row(snapshot.schema, request.POST.get("row", ""))
    except BadInput as error:
        pasted = PasteForm(request.POST)
        pasted.add_error("row", error.message)
        return _page(request, _posted_item(request, snapshot), paste_form=pasted)
    return _link_or_page(request, _posted_item(request, snapshot, **texts_of(snapshot.schema, cells)))


@require_POST
def save(request: HttpRequest, slug: str) -> HttpResponse:
    dataset = get_dataset(user=request.user, slug=slug, role=Role.EDITOR)
    form = _posted_item(request, snapshots.current(dataset))
    try:
        sample = {key: request.POST.get(key, "") for key in ("label", "name")} | {"values": form.to_save()}
        (saved,) = add_samples(user=request.user, dataset=dataset, samples=[sample])
    except (BadInput, TooLarge) as error:
        save_form = SaveForm(form.schema, request.POST)
        show_refusal(save_form, error)
        return _page(request, form, save_form=save_form)
    what = (
        f"with {dataset.label_name} {saved.label:,}"
        if dataset.predicts_number
        else f"of {quote(saved.label)}"
    )
    messages.success(request, f"Saved as a sample {what}. It counts from now on.")
    query = urlencode({"sample": saved.id} | form.filter.texts() | form.own_settings())
    return redirect(f"{dataset.get_absolute_url()}?{query}")


@gzip_page
@require_POST
def plot(request: HttpRequest, slug: str) -> HttpResponse:
    """Posted to, since a wide item does not fit in an address."""
    with snapshots.pinned(get_dataset(user=request.user, slug=slug)) as snapshot:
        form = _posted_item(request, snapshot)
        item = list((form.values or {}).values()) if form.is_valid() and not form.is_blank() else None
        axes = _chosen_axes(form, request.GET) if "view" in request.GET else suggested_axes(snapshot, item)
        settings = form.settings if form.is_valid() else snapshot.schema.settings
        drawn = plot_data(snapshot, settings, item, axes, parse_filter(form.model, **form.filter_options))
    data = vars(drawn) | {"fields": [form.field_names[place] for place in axes or ()]}
    return HttpResponse(orjson.dumps(data, option=orjson.OPT_SERIALIZE_NUMPY), "application/json")


def _posted_item(request: HttpRequest, snapshot: Snapshot, **replaced: str) -> ItemForm:
    return ItemForm(snapshot, links.read(snapshot.schema, request.POST.dict(), posted=True).texts | replaced)


def _chosen_axes(form: ItemForm, data: QueryDict) -> list[int] | None:
    if data["view"] == "projection":
        return None
    chosen = [form.field_names.index(name) for name in map(data.get, "xy") if name in form.field_names]
    return drawable(form.schema, list(dict.fromkeys(chosen))) or default_axes(form.snapshot)


def _link_or_page(request: HttpRequest, form: ItemForm) -> HttpResponse:
    """The result's own address can be reloaded and shared, but has no place for a label or name."""
    typed = request.POST.get("label") or request.POST.get("name")
    if form.is_valid() and not typed and "#" not in form.link():
        return redirect(form.link())
    return _page(request, form)


def _page(request: HttpRequest, form: ItemForm, **extra: object) -> HttpResponse:
    typed = request.POST.dict()
    beside = {"paste_form": PasteForm(), "save_form": SaveForm(form.schema, initial=typed)}
    context = answer_context(request, form) | plot_context(form) | beside | extra
    return render(request, "classify/page.html", context)


def answer_context(request: HttpRequest, form: ItemForm, *, brief: bool = False) -> dict[str, Any]:
    """`brief` is for the home page, which leaves out the explanations."""
    dataset = form.schema.dataset
    result, may_edit = result_of(form), role_of(request.user, dataset) >= Role.EDITOR
    context = {"dataset": dataset, "form": form, "result": result, "may_edit": may_edit, "brief": brief}
    if result and may_edit:
        link = form.link()
        way_back = link if len(link) <= _LONGEST_WAY_BACK else dataset.get_absolute_url()
        context["way_back"] = urlencode({"next": way_back}, safe="/")
    return context


def plot_context(form: ItemForm) -> dict[str, Any]:
    """The choice of what to draw, which there is only with more than two features."""
    schema = form.schema
    counted = counted_features(schema)
    places = drawable(schema, counted)
    if len(counted) <= 2 or len(places) < 2:
        return {}
    axes = default_axes(form.snapshot) or []
    filled = counted_features(schema, list(form.values.values())) if form.values else []
    offered = {*axes, *filled[:2], *leading_features(form.snapshot, _MOST_AXES_OFFERED)}
    select = KeepingSelect(
        {form.field_names[place]: schema.names[place] for place in places if place in offered}
    )
    x, y = (form.field_names[place] for place in axes)
    return {"plot_axes": {"Across": select.render("x", x), "Up": select.render("y", y)}}
