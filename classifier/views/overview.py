"""What a dataset holds."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.gzip import gzip_page
from django.views.decorators.http import require_safe

from classifier.services.access import get_dataset
from classifier.services.arrays import snapshots
from classifier.services.display.overview import drawn_count, feature_spreads, label_spread

_MOST_LABELS = 200
_FEATURES_A_PAGE = 50


@gzip_page
@require_safe
def overview(request: HttpRequest, slug: str) -> HttpResponse:
    snapshot = snapshots.current(get_dataset(user=request.user, slug=slug))
    schema = snapshot.schema
    page = Paginator(schema.features, _FEATURES_A_PAGE).get_page(request.GET.get("page"))
    context = {
        "dataset": schema.dataset,
        "labels": sorted(schema.used_labels, key=lambda label: -label.sample_count)[:_MOST_LABELS],
        "label_count": len(schema.used_labels),
        "label_spread": label_spread(snapshot),
        "blanks": int((len(snapshot.samples) - snapshot.samples.stats.count[schema.layout.starts]).sum()),
        "page": page,
        "spreads": feature_spreads(snapshot, range(page.start_index() - 1, page.end_index())),
        "histogram_samples": drawn_count(snapshot),
    }
    return render(request, "datasets/overview.html", context)
