"""The first page: the movie to classify, and the datasets."""

from typing import Any

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.gzip import gzip_page
from django.views.decorators.http import require_safe

from classifier.forms.items import ItemForm, texts_of
from classifier.models import Dataset
from classifier.services.access import datasets_for
from classifier.services.arrays import snapshots
from classifier.services.inputs import text_field
from classifier.services.installation.examples import MESSAGES, MOVIES, PENGUIN_MASS, PENGUINS
from classifier.services.work.jobs import jobs_without_dataset
from classifier.views.classify import answer_context, plot_context
from classifier.views.paging import page_of

_UNKNOWN_MOVIE = {"fights": 18, "kisses": 90}
# A user's dataset that has taken over one of these slugs is no example.
_IS_EXAMPLE = Q(
    slug__in=[each["slug"] for each in (MOVIES, PENGUINS, MESSAGES, PENGUIN_MASS)], public=True, owner=None
)


@gzip_page
@require_safe
def home(request: HttpRequest) -> HttpResponse:
    search = text_field(request.GET.get("q"), "q")
    datasets = datasets_for(request.user).filter(name__icontains=search).defer("import_profile")
    page = page_of(request, datasets if search else datasets.exclude(_IS_EXAMPLE), "-pk", size=24)
    context = {"page": page, "search": search, "jobs": jobs_without_dataset(user=request.user)[:5]}
    if not (search or page.before):
        examples = list(Dataset.objects.filter(_IS_EXAMPLE).order_by("pk"))
        context |= {"examples": examples} | _movie(request, examples)
    return render(request, "home.html", context)


def _movie(request: HttpRequest, examples: list[Dataset]) -> dict[str, Any]:
    movies = next((each for each in examples if each.slug == MOVIES["slug"] and each.sample_count), None)
    if movies is None:
        return {}
    snapshot = snapshots.current(movies)
    values = [_UNKNOWN_MOVIE.get(name) for name in snapshot.schema.names]
    form = ItemForm(snapshot, texts_of(snapshot.schema, values) if any(values) else {})
    return answer_context(request, form, brief=True) | plot_context(form)
