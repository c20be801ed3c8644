"""The first page: the movie to classify, and the datasets."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from classifier.forms.items import ItemForm, texts_of
from classifier.models import Dataset
from classifier.services.access import datasets_for
from classifier.services.arrays import snapshots
from classifier.services.inputs import text_field
from classifier.services.installation.examples import MOVIES
from classifier.services.work.jobs import jobs_without_dataset
from classifier.views.classify import answer_context, plot_context
from classifier.views.paging import page_of

_UNKNOWN_MOVIE = {"fights": 18, "kisses": 90}


@require_safe
def home(request: HttpRequest) -> HttpResponse:
    search = text_field(request.GET.get("q"), "q")
    datasets = datasets_for(request.user).filter(name__icontains=search).defer("import_profile")
    page = page_of(request, datasets, "-pk", size=24)
    browsing = search or page.before
    context = {"page": page, "search": search, "jobs": jobs_without_dataset(user=request.user)[:5]}
    return render(request, "home.html", context if browsing else context | _movie(request))


def _movie(request: HttpRequest) -> dict[str, Any]:
    """Only the site's own example: a user who takes over its slug does not take over the home page."""
    movies = Dataset.objects.filter(slug=MOVIES["slug"], public=True, owner=None, sample_count__gt=0).first()
    if movies is None:
        return {}
    snapshot = snapshots.current(movies)
    values = [_UNKNOWN_MOVIE.get(name) for name in snapshot.schema.names]
    form = ItemForm(snapshot, texts_of(snapshot.schema, values) if any(values) else {})
    return answer_context(request, form) | plot_context(form) | {"brief": True}
