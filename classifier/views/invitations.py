"""Making invitation links, and joining by one."""

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from classifier.errors import Conflict
from classifier.forms.accounts import InvitationForm, JoinForm
from classifier.forms.errors import show_refusal
from classifier.services.people import invitations as service
from classifier.services.people.users import stored_name


@never_cache
def invitations(request: HttpRequest) -> HttpResponse:
    listed, link = service.open_invitations(user=request.user), None
    form = InvitationForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        path = reverse("join", args=[service.invite(user=request.user, **form.cleaned_data)])
        link, form = request.build_absolute_uri(settings.SITE_URL + path), InvitationForm()
    local = not settings.SITE_URL and request.get_host().startswith(("localhost", "127.", "[::1]"))
    context = {"form": form, "invitations": listed, "link": link, "local": local}
    return render(request, "accounts/invitations.html", context)


@require_POST
def withdraw(request: HttpRequest, invitation_id: int) -> HttpResponse:
    service.withdraw(user=request.user, invitation_id=invitation_id)
    messages.success(request, "The link is withdrawn. Those who joined by it keep their accounts.")
    return redirect("invitations")


@never_cache
@sensitive_post_parameters()
def join(request: HttpRequest, secret: str) -> HttpResponse:
    response = _join(request, secret)
    # The address is a secret, and a proxy logs the Referer of the requests that follow.
    response["Referrer-Policy"] = "strict-origin"
    return response


def _join(request: HttpRequest, secret: str) -> HttpResponse:
    invitation = service.get_invitation(secret)
    awaited = service.awaited_administrators(invitation)
    form = JoinForm(initial={"username": next(iter(awaited), "")})
    if request.method == "POST":
        typed = request.POST.get("username", "").strip()
        form = JoinForm(request.POST, instance=awaited.get(stored_name(typed)))
    if form.is_valid():
        user = form.save(commit=False)
        try:
            service.accept(invitation=invitation, user=user)
        except Conflict as refusal:
            show_refusal(form, refusal)
        else:
            login(request, user, "django.contrib.auth.backends.ModelBackend")
            messages.success(request, f"Welcome, {user.username}. You are signed in.")
            return redirect("home")
    return render(request, "accounts/join.html", {"form": form, "invitation": invitation})
