"""What the panel's lists share: whose rows they hold, and their filters."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.contrib.admin.views.main import ChangeList
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html
from django.utils.http import urlencode
from django.utils.safestring import SafeString

from classifier.models import Dataset, Role
from classifier.services.access import datasets_for, get_dataset

_MOST_LINKS = 15


class PlainList(ChangeList):
    """Takes no field lookups from the address: they could ask for a scan that no index serves."""

    def get_filters_params(self, params: Any = None) -> dict[str, list[str]]:
        return {}


@dataclass(frozen=True)
class Filter:
    """A choice among (value, text) pairs, sent as the parameter `name` beside those in `kept`."""

    name: str
    chosen: str
    choices: Sequence[tuple[str, str]]
    kept: dict[str, str]
    # With this, the value is typed, and there are no choices.
    example: str = ""

    @property
    def as_links(self) -> bool:
        return len(self.choices) <= _MOST_LINKS

    def links(self) -> list[tuple[str, str, bool]]:
        """The address and text of each choice, and whether it is the chosen one."""
        return [
            (query_string(**self.kept, **{self.name: value}), text, value == self.chosen)
            for value, text in [("", "All"), *self.choices]
        ]


def query_string(**params: str) -> str:
    return "?" + urlencode({name: value for name, value in params.items() if value})


def list_url(model_name: str, /, **params: str) -> str:
    return reverse(f"admin:classifier_{model_name}_changelist") + query_string(**params).removesuffix("?")


def link(url: str, text: object) -> SafeString:
    return format_html('<a href="{}">{}</a>', url, text)


def editable_datasets(request: HttpRequest) -> QuerySet[Dataset]:
    return datasets_for(request.user, Role.EDITOR).defer("import_profile", "extra_columns")


def chosen_dataset(request: HttpRequest) -> Dataset | None:
    """The one named in the address or, for a user who edits only one, that one."""
    if slug := request.GET.get("dataset"):
        return get_dataset(user=request.user, slug=slug, role=Role.EDITOR)
    datasets = list(editable_datasets(request)[:2])
    return datasets[0] if len(datasets) == 1 else None


def dataset_filter(request: HttpRequest, dataset: Dataset | None) -> Filter:
    choices = list(editable_datasets(request).order_by("name", "pk").values_list("slug", "name"))
    kept = {"q": request.GET.get("q", "")}
    return Filter("dataset", dataset.slug if dataset else "", choices if len(choices) > 1 else [], kept)
