from collections.abc import Callable
from functools import partial
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME, ActionForm
from django.db import transaction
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
from classifier.services.store.browsing import get_sample
from classifier.services.store.curation import Selection, delete_samples, relabel_samples
from classifier.services.store.schema import schema_of

_NAMED_WHEN_ASKING = 8
_CARRIED = ("action", "select_across", ACTION_CHECKBOX_NAME)


class SampleAdmin(CuratorAdmin):
    actions = ["relabel_selected", "delete_selected"]
    list_display = ["__str__"]
    search_help_text = "Name, key or label"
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
        back, form = self.way_back(request, dataset), _confirmation(request)
        if _carry_out(request, form, {dataset: [sample_id]}, delete_samples):
            return HttpResponseRedirect(back)
        context = {"count": 1, "samples": [get_sample(dataset, sample_id)], "dataset": dataset}
        return self.page(request, "bulk", verb="Delete", form=form, back=back, **context)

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
        return self._bulk_page(request, samples, "Relabel", form, relabel)

    @admin.action(description="Delete")
    def delete_selected(self, request: HttpRequest, samples: QuerySet[Sample]) -> HttpResponse:
        return self._bulk_page(request, samples, "Delete", _confirmation(request), delete_samples)

    def _bulk_page(
        self, request: HttpRequest, samples: QuerySet[Sample], verb: str, form: forms.Form, service: Callable
    ) -> HttpResponse:
        back, dataset = request.get_full_path(), chosen_dataset(request)
        if _carry_out(request, form, {dataset: samples} if dataset else _by_dataset(samples), service):
            return HttpResponseRedirect(back)
        whole = _whole_filter(request)
        count = self.get_changelist_instance(request).result_count if whole else samples.count()
        carried = [(name, value) for name in _CARRIED for value in request.POST.getlist(name)]
        context = {"count": count, "samples": samples[:_NAMED_WHEN_ASKING], "carried": carried}
        return self.page(request, "bulk", verb=verb, form=form, back=back, dataset=dataset, **context)


def _whole_filter(request: HttpRequest) -> bool:
    return bool(ActionForm.base_fields["select_across"].clean(request.POST.get("select_across")))


def _confirmation(request: HttpRequest) -> forms.Form:
    """Bound once the user has said yes."""
    return forms.Form(request.POST if "post" in request.POST else None)


def _by_dataset(samples: QuerySet[Sample]) -> dict[Dataset, Selection]:
    # In order, so that two requests take their locks the same way round.
    datasets = Dataset.objects.filter(pk__in=samples.values("dataset")).order_by("pk")
    return {dataset: samples.filter(dataset=dataset) for dataset in datasets}


def _carry_out(
    request: HttpRequest, form: forms.Form, selections: dict[Dataset, Selection], service: Callable
) -> bool:
    """If the user has confirmed: one revision in each dataset, or none in any."""
    if not form.is_valid():
        return False
    before = {dataset: dataset.revision for dataset in selections}
    with showing_refusals(form):
        with transaction.atomic():
            for dataset, selection in selections.items():
                service(user=request.user, dataset=dataset, selection=selection)
        for dataset, revision in before.items():
            announce(request, dataset, since=revision)
    return form.is_valid()
