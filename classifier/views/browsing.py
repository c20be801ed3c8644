"""Looking at a dataset: its samples, its overview, and how to reach it from a script."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.gzip import gzip_page
from django.views.decorators.http import require_safe

from classifier.models import Role
from classifier.services.access import get_dataset, role_of
from classifier.services.arrays import snapshots
from classifier.services.database import consistent_read
from classifier.services.display.salience import leading_features
from classifier.services.display.snippets import snippets_for
from classifier.services.store.browsing import describe_samples, find_samples
from classifier.services.store.schema import current_schema
from classifier.views.paging import page_of

_MOST_COLUMNS = 10
_MOST_EXTRA_COLUMNS = 4
_MOST_LABELS = 200


@gzip_page
@require_safe
def samples(request: HttpRequest, slug: str) -> HttpResponse:
    dataset = get_dataset(user=request.user, slug=slug)
    label, search = request.GET.get("label", ""), request.GET.get("q", "")
    with snapshots.pinned(dataset) as snapshot:
        schema = snapshot.schema
        page = page_of(request, find_samples(schema, label=label, search=search))
    shown = schema.narrowed(leading_features(snapshot, _MOST_COLUMNS))
    names = shown.names
    extras = schema.dataset.extra_columns[:_MOST_EXTRA_COLUMNS]
    labels = [each.text for each in schema.used_labels[:_MOST_LABELS]]
    context = {
        "dataset": schema.dataset,
        "page": page,
        "rows": describe_samples(shown, page.rows),
        "columns": names,
        "texts": [shown.names[place] for place in shown.layout.textual],
        "extras": extras,
        "hidden_columns": len(schema.names) + len(schema.dataset.extra_columns) - len(names) - len(extras),
        "labels": dict.fromkeys([*labels, label] if label else labels),
        "chosen_label": label,
        "search": search,
        "may_edit": role_of(request.user, dataset) >= Role.EDITOR,
    }
    return render(request, "datasets/samples.html", context)


@require_safe
def snippets(request: HttpRequest, slug: str) -> HttpResponse:
    dataset = get_dataset(user=request.user, slug=slug)
    url = request.build_absolute_uri(reverse("api:dataset", args=[slug]))
    may_edit = role_of(request.user, dataset) >= Role.EDITOR
    with consistent_read():
        found = snippets_for(current_schema(dataset.pk), url, may_edit=may_edit)
    context = {"dataset": dataset, "snippets": found, "needs_token": may_edit or not dataset.public}
    return render(request, "datasets/snippets.html", context)
