"""The admin's pages for one row, rebuilt so that every write is a call to a service."""

from collections.abc import Callable
from typing import Any

from django.contrib import admin, messages
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, QueryDict
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.html import format_html
from django.utils.http import url_has_allowed_host_and_scheme

from classifier.admin.lists import PlainList, link, list_url
from classifier.admin.stored_form import StoredForm
from classifier.errors import NotFound
from classifier.forms.errors import showing_refusals
from classifier.models import Change, Dataset, Role
from classifier.services.access import datasets_for, require_role


class CuratorAdmin(admin.ModelAdmin):
    """Roles on a dataset decide who may do what here; Django's permissions play no part."""

    actions: Any = None
    show_full_result_count = False
    view_on_site = False
    # The column that holds the id of a row's dataset.
    dataset_column = "dataset_id"
    changelist: type[PlainList] = PlainList
    stored_form: Callable[[HttpRequest, Dataset, int], StoredForm]

    def has_module_permission(self, request: HttpRequest) -> bool:
        return request.user.is_active

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_active

    has_add_permission, has_change_permission = has_module_permission, has_view_permission

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """Turns off Django's own deleting, which would go around the services."""
        return False

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[PlainList]:
        return self.changelist

    def find(self, request: HttpRequest, object_id: str, role: Role = Role.EDITOR) -> tuple[Dataset, int]:
        """A row's dataset and id. A row that the user may not see is no different from a missing one."""
        row_id = int(object_id) if object_id.isdecimal() and len(object_id) < 19 else 0
        rows: QuerySet = self.model.objects.filter(pk=row_id)
        dataset = datasets_for(request.user).filter(pk__in=rows.values(self.dataset_column)).first()
        if dataset is None:
            raise NotFound(f"There is no such {self.opts.verbose_name}. It was deleted, or it is private.")
        require_role(request.user, dataset, role)
        return dataset, row_id

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        return self.form_page(request, self.stored_form(request, *self.find(request, object_id)))

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        dataset, _ = self.find(request, object_id)
        return redirect("history", dataset.slug)

    def form_page(self, request: HttpRequest, form: StoredForm) -> HttpResponse:
        before = form.dataset.revision if form.dataset else 0
        with showing_refusals(form):
            if form.is_valid() and (row := form.save()) and form.dataset:
                announce(request, form.dataset, since=before)
                return HttpResponseRedirect(self._after_saving(request, row, form.dataset))
        return self.page(request, f"{self.opts.model_name}_form", form=form, dataset=form.dataset)

    def page(self, request: HttpRequest, template: str, **context: Any) -> TemplateResponse:
        context |= self.admin_site.each_context(request) | {"opts": self.opts}
        return TemplateResponse(request, f"admin/classifier/{template}.html", context)

    def way_back(self, request: HttpRequest, dataset: Dataset) -> str:
        """The page that sent the user here, the list as they left it, or else the dataset's list."""
        if url_has_allowed_host_and_scheme(sender := request.GET.get("next", ""), allowed_hosts=None):
            return sender
        kept = QueryDict(request.GET.get("_changelist_filters")).dict()
        return list_url(str(self.opts.model_name), **kept or {"dataset": dataset.slug})

    def _after_saving(self, request: HttpRequest, row: Model, dataset: Dataset) -> str:
        if "_addanother" in request.POST:
            return request.get_full_path()
        if "_continue" in request.POST:
            name = f"admin:classifier_{self.opts.model_name}_change"
            return reverse(name, args=[row.pk], query=request.GET)
        return self.way_back(request, dataset)


def announce(request: HttpRequest, dataset: Dataset, *, since: int) -> None:
    """Say what the user changed after revision `since`, in the history's own words."""
    made = dataset.changes.filter(user=request.user.pk, revision__gt=since).order_by("revision")
    changes = list(made.values_list("summary", "state"))
    if not changes:
        messages.info(request, "Nothing needed changing.")
    for summary, state in changes:
        history = link(reverse("history", args=[dataset.slug]), "Undo it in the history")
        undoable = state == Change.State.UNDOABLE
        messages.success(request, format_html("{}. {}", summary, history if undoable else ""))
