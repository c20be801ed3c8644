from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.db.models.functions import Lower
from django.http import HttpRequest, HttpResponse

from classifier.admin.base import CuratorAdmin
from classifier.admin.lists import chosen_dataset, dataset_filter, editable_datasets, link, list_url
from classifier.admin.sample_form import label_input
from classifier.admin.stored_form import StoredForm
from classifier.errors import NotFound
from classifier.models import Dataset, Label
from classifier.services.store.curation import rename_label
from classifier.services.store.schema import schema_of


class LabelForm(StoredForm):
    dataset: Dataset

    def __init__(self, request: HttpRequest, dataset: Dataset, label_id: int):
        schema = schema_of(dataset)
        self.dataset, self.label_row = dataset, schema.labels_by_id.get(label_id, Label())
        if not self.label_row.sample_count or dataset.predicts_number:
            raise NotFound("No sample has this label any more.")
        field = label_input(schema)
        field.label = "New name"
        field.help_text = "A new name renames the label. Another label's name merges the two."
        super().__init__(request, {"label": field}, {"label": self.label_row.text})

    def save(self) -> Label:
        rename_label(
            user=self.user, dataset=self.dataset, label=self.label_row.text, to=self.cleaned_data["label"]
        )
        return self.label_row


class LabelAdmin(CuratorAdmin):
    list_display = ["name", "samples", "dataset"]
    list_select_related = ["dataset"]
    search_fields = ["text"]
    search_help_text = "Label"
    sortable_by = ["name", "samples"]
    ordering = ["dataset_id", Lower("text")]
    stored_form = LabelForm

    @admin.display(description="Label", ordering=Lower("text"))
    def name(self, label: Label) -> str:
        return label.text

    @admin.display(ordering="sample_count")
    def samples(self, label: Label) -> str:
        return link(
            list_url("sample", dataset=label.dataset.slug, label=label.text), f"{label.sample_count:,}"
        )

    def has_add_permission(self, request: HttpRequest) -> bool:
        """A label comes with its first sample, and goes with its last."""
        return False

    def get_queryset(self, request: HttpRequest) -> QuerySet[Label]:
        dataset = chosen_dataset(request)
        labels = super().get_queryset(request).defer("dataset__import_profile", "dataset__extra_columns")
        datasets = [dataset] if dataset else editable_datasets(request)
        return labels.filter(dataset__in=datasets, dataset__label_kind="category", sample_count__gt=0)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        dataset = chosen_dataset(request)
        return super().changelist_view(
            request, {"dataset": dataset, "filters": [dataset_filter(request, dataset)]}
        )
