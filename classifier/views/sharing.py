"""The owner's page: who has a role, whether the dataset is public, handing it over and deleting it."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from classifier.forms.accounts import DeleteForm, HandOverForm, ShareForm
from classifier.forms.errors import showing_refusals
from classifier.models import Dataset, Role
from classifier.services.access import get_dataset
from classifier.services.people import sharing
from classifier.services.people.users import find_user
from classifier.services.store.datasets import delete_dataset, update_dataset
from classifier.values import listed


def _owned(request: HttpRequest, slug: str) -> Dataset:
    return get_dataset(user=request.user, slug=slug, role=Role.OWNER)


def _page(request: HttpRequest, dataset: Dataset, **shown: Any) -> HttpResponse:
    context = {
        "dataset": dataset,
        "members": sharing.members_of(user=request.user, dataset=dataset),
        "roles": Role,
        "share_form": ShareForm(),
        "hand_over_form": HandOverForm(),
        "delete_form": DeleteForm(dataset.slug),
    }
    return render(request, "accounts/share.html", context | shown)


def share(request: HttpRequest, slug: str) -> HttpResponse:
    dataset = _owned(request, slug)
    form = ShareForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        usernames, role = form.cleaned_data["username"], form.cleaned_data["role"]
        with showing_refusals(form):
            sharing.share(user=request.user, dataset=dataset, usernames=usernames, role=role)
            messages.success(request, f"Gave the {role.label.lower()} role to {listed(usernames)}.")
            return redirect("share", slug)
    return _page(request, dataset, share_form=form)


@require_POST
def unshare(request: HttpRequest, slug: str, membership_id: int) -> HttpResponse:
    sharing.unshare(user=request.user, dataset=_owned(request, slug), membership_id=membership_id)
    messages.success(request, "Their role is taken away.")
    return redirect("share", slug)


@require_POST
def publish(request: HttpRequest, slug: str) -> HttpResponse:
    public = request.POST.get("public") == "true"
    update_dataset(user=request.user, dataset=_owned(request, slug), data={"public": public})
    messages.success(request, f"The dataset is now {'public' if public else 'private'}.")
    return redirect("share", slug)


@require_POST
def hand_over(request: HttpRequest, slug: str) -> HttpResponse:
    dataset, form = _owned(request, slug), HandOverForm(request.POST)
    if form.is_valid():
        with showing_refusals(form):
            new_owner = find_user(form.cleaned_data["username"])
            sharing.hand_over(user=request.user, dataset=dataset, to=new_owner)
            messages.success(request, f"{new_owner.username} now owns {dataset.name}.")
            return redirect(dataset)
    return _page(request, dataset, hand_over_form=form)


@require_POST
def delete(request: HttpRequest, slug: str) -> HttpResponse:
    dataset = _owned(request, slug)
    form = DeleteForm(slug, request.POST)
    if not form.is_valid():
        return _page(request, dataset, delete_form=form)
    delete_dataset(user=request.user, dataset=dataset)
    messages.success(request, f"{dataset.name} is deleted.")
    return redirect("home")
