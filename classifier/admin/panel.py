from typing import Any

from django.contrib import admin
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse

from classifier.admin.lists import editable_datasets
from classifier.models import Change

_DATASETS_SHOWN = 20
_CHANGES_SHOWN = 10


class Panel(admin.AdminSite):
    """Any user may enter, since any may create a dataset. What they find depends on their roles."""

    index_title = "Admin"

    def has_permission(self, request: HttpRequest) -> bool:
        return request.user.is_active

    def get_urls(self) -> list[Any]:
        # That shortcut tells the address of any dataset to anyone who guesses its id.
        return [url for url in super().get_urls() if getattr(url, "name", None) != "view_on_site"]

    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return redirect_to_login(request.GET.get("next") or reverse("admin:index"))

    def password_change(self, request: HttpRequest, extra_context: Any = None) -> Any:
        return redirect("account")

    def app_index(self, request: HttpRequest, app_label: str, extra_context: Any = None) -> Any:
        return redirect("admin:index")

    def index(self, request: HttpRequest, extra_context: Any = None) -> TemplateResponse:
        datasets = editable_datasets(request)
        changes = Change.objects.filter(user=request.user.pk, dataset__in=datasets).select_related("dataset")
        changes = changes.only("time", "summary", "state", "dataset__name", "dataset__slug")
        context = {
            "datasets": datasets.order_by("-pk")[:_DATASETS_SHOWN],
            "changes": changes.order_by("-pk")[:_CHANGES_SHOWN],
        }
        return super().index(request, context)
