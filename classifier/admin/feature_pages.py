"""A wide dataset's forms show a page of its features at a time, and leave the others as they are."""

from django.core.paginator import Paginator
from django.http import HttpRequest

from classifier.models import Feature

FEATURES_A_PAGE = 500


class FeaturePage:
    """The address chooses it, by a page's number and by a part of the features' names."""

    def __init__(self, request: HttpRequest, features: list[Feature]):
        self.needed = len(features) > FEATURES_A_PAGE
        self.search = request.GET.get("feature", "").strip() if self.needed else ""
        wanted = self.search.casefold()
        found = [place for place, feature in enumerate(features) if wanted in feature.name.casefold()]
        self.page = Paginator(found, FEATURES_A_PAGE).get_page(request.GET.get("page"))
        self.places: list[int] = list(self.page)
        self.features = [features[place] for place in self.places]
        self.kept = [(name, text) for name, text in request.GET.items() if name not in ("feature", "page")]
