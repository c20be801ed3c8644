from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.db.models.functions import Lower
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from classifier.admin.base import CuratorAdmin
from classifier.admin.dataset_form import DatasetForm
from classifier.admin.lists import editable_datasets, link, list_url
from classifier.forms.errors import showing_refusals
from classifier.models import Dataset, Role
from classifier.services.inputs import whole_field
from classifier.services.store.datasets import delete_dataset
from classifier.values import quote


class DatasetAdmin(CuratorAdmin):
    dataset_column = "pk"
    list_display = ["title", "samples", "seen_by", "owner", "page_on_the_site"]
    list_select_related = ["owner"]
    search_fields = ["name", "slug"]
    search_help_text = "Name or slug"
    sortable_by = ["title", "samples"]
    stored_form = DatasetForm

    @admin.display(description="Dataset", ordering=Lower("name"))
    def title(self, dataset: Dataset) -> str:
        return dataset.name

    @admin.display(ordering="sample_count")
    def samples(self, dataset: Dataset) -> str:
        return link(list_url("sample", dataset=dataset.slug), f"{dataset.sample_count:,}")

    @admin.display(description="Access")
    def seen_by(self, dataset: Dataset) -> str:
        return "Public" if dataset.public else "Private"

    def page_on_the_site(self, dataset: Dataset) -> str:
        return link(dataset.get_absolute_url(), dataset.slug)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Dataset]:
        return editable_datasets(request).order_by(Lower("name"))

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return self.form_page(request, DatasetForm(request))

    def way_back(self, request: HttpRequest, dataset: Dataset) -> str:
        return list_url("dataset")

    def delete_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        dataset, _ = self.find(request, object_id, Role.OWNER)
        form = forms.Form(request.POST if request.method == "POST" else None)
        if form.is_valid():
            with showing_refusals(form):
                seen = whole_field(request.POST.get("revision", dataset.revision), "revision")
                delete_dataset(user=request.user, dataset=dataset, seen_revision=seen)
                messages.success(request, f"Deleted the dataset {quote(dataset)}.")
                return redirect(list_url("dataset"))
        return self.page(request, "dataset_delete", dataset=dataset, form=form)
