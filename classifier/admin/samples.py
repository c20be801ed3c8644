from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME, ActionForm
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from classifier.admin.base import CuratorAdmin, announce
from classifier.admin.lists import chosen_dataset, editable_datasets
from classifier.admin.sample_form import DeletedSampleForm, SampleForm, label_input
from classifier.admin.sample_list import SampleList
from classifier.errors import NotFound
from classifier.forms.errors import showing_refusals
from classifier.models import Dataset, Role, Sample
from classifier.services.access import get_dataset
from classifier.services.database import consistent_read
from classifier.services.inputs import whole_field
from classifier.services.store.browsing import samples_of
from classifier.services.store.curation import as_previewed, delete_samples, preview_of, relabel_samples
from classifier.services.store.schema import schema_of

_NAMED_WHEN_ASKING = 8
_CARRIED = ("action", "select_across", ACTION_CHECKBOX_NAME)


class BulkAction(NamedTuple):
    verb: str
    service: Callable[..., None]
    form: forms.Form


class SampleAdmin(CuratorAdmin):
    actions = ["relabel_selected", "delete_selected"]
    list_display = ["__str__"]
    search_help_text = "Title, key, label or value"
    sortable_by = ()
    ordering = ["pk"]
    changelist = SampleList
    stored_form = SampleForm

    def get_queryset(self, request: HttpRequest) -> QuerySet[Sample]:
        return super().get_queryset(request).filter(dataset__in=editable_datasets(request))

    def get_action_choices(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        return super().get_action_choices(request, default_choices=[("", "Choose…")])

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        with consistent_read():
            return super().get_changelist_instance(request)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return super().changelist_view(request, {"dataset": chosen_dataset(request)})

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            return super().change_view(request, object_id)
        except NotFound:
            if not (slug := request.POST.get("dataset")):
                raise
        dataset = get_dataset(user=request.user, slug=slug, role=Role.EDITOR)
        return self.form_page(request, DeletedSampleForm(request, dataset))

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if dataset := chosen_dataset(request):
            return self.form_page(request, SampleForm(request, dataset))
        return self.page(request, "choose_dataset", datasets=editable_datasets(request).order_by("name"))

    def delete_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        dataset, sample_id = self.find(request, object_id)
        samples, back = samples_of(dataset).filter(pk=sample_id), self.way_back(request, dataset)
        action = BulkAction("Delete", delete_samples, _confirmation(request))
        return self._ask(request, action, samples, dataset, back)

    def response_action(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse | None:
        for sample_id in request.POST.getlist(ACTION_CHECKBOX_NAME):
            whole_field(sample_id, "A sample's id")
        if _whole_filter(request) and not chosen_dataset(request):
            messages.error(request, "Choose one dataset first, to act on more samples than a page shows.")
            return None
        return super().response_action(request, *args, **kwargs)

    @admin.action(description="Relabel")
    def relabel_selected(self, request: HttpRequest, samples: QuerySet[Sample]) -> HttpResponse:
        form, dataset = _confirmation(request), chosen_dataset(request)
        form.fields["label"] = label_input(schema_of(dataset) if dataset else None)
        relabel = partial(relabel_samples, label=request.POST.get("label"))
        return self._ask(
            request, BulkAction("Relabel", relabel, form), samples, dataset, request.get_full_path()
        )

    @admin.action(description="Delete")
    def delete_selected(self, request: HttpRequest, samples: QuerySet[Sample]) -> HttpResponse:
        action = BulkAction("Delete", delete_samples, _confirmation(request))
        return self._ask(request, action, samples, chosen_dataset(request), request.get_full_path())

    def _ask(
        self, request: HttpRequest, action: BulkAction, samples: QuerySet, dataset: Dataset | None, back: str
    ) -> HttpResponse:
        if action.form.is_valid():
            with showing_refusals(action.form):
                _carry_out(request, action, samples, dataset)
                return HttpResponseRedirect(back)
        with consistent_read():
            preview, named = preview_of(samples), list(samples[:_NAMED_WHEN_ASKING])
        count = preview.count
        if count > settings.LIMITS.bulk_samples and _whole_filter(request):
            count = self.get_changelist_instance(request).result_count
        carried = [(name, value) for name in _CARRIED for value in request.POST.getlist(name)]
        context = {"count": count, "preview": preview, "samples": named, "carried": carried, "back": back}
        return self.page(request, "bulk", verb=action.verb, form=action.form, dataset=dataset, **context)


def _whole_filter(request: HttpRequest) -> bool:
    return bool(ActionForm.base_fields["select_across"].clean(request.POST.get("select_across")))


def _confirmation(request: HttpRequest) -> forms.Form:
    """Bound once the user has said yes."""
    return forms.Form(request.POST if "post" in request.POST else None)


def _carry_out(request: HttpRequest, action: BulkAction, samples: QuerySet, chosen: Dataset | None) -> None:
    """One revision in each dataset, or none in any."""
    datasets = [chosen] if chosen else list(Dataset.objects.filter(pk__in=samples.values("dataset")))
    before = {dataset: dataset.revision for dataset in datasets}
    with as_previewed(datasets, samples, request.POST.get("shown", "")):
        for dataset in datasets:
            selection = samples if chosen else samples.filter(dataset=dataset)
            action.service(user=request.user, dataset=dataset, selection=selection)
    for dataset, revision in before.items():
        announce(request, dataset, since=revision)
