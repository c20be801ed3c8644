from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth import admin as auth_admin
from django.contrib.auth import forms as auth_forms
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.utils.dateformat import format as format_date
from django.utils.timezone import localtime

from classifier.admin.lists import PlainList
from classifier.errors import NotFound
from classifier.forms.accounts import UniqueUsername
from classifier.models import Dataset, Token
from classifier.services.people.sharing import delete_user
from classifier.services.people.tokens import revoke, tokens_of
from classifier.values import counted, listed


class TokenChoices(forms.ModelMultipleChoiceField):
    widget = forms.CheckboxSelectMultiple

    def label_from_instance(self, token: Token) -> str:
        used = token.last_used and f"last used {format_date(localtime(token.last_used), 'j M Y, H:i')}"
        created = format_date(localtime(token.created), "j M Y")
        return f"{token.name} (created {created}; {used or 'no use recorded'})"


class AddUserForm(UniqueUsername, auth_forms.AdminUserCreationForm):
    pass


class ChangeUserForm(UniqueUsername, auth_forms.UserChangeForm):
    revoked = TokenChoices(Token.objects.none(), label="Tokens to revoke", required=False)

    def __init__(self, *args: Any, **kwargs: Any):
        super().__init__(*args, **kwargs)
        tokens: Any = self.fields["revoked"]
        tokens.queryset = tokens_of(self.instance)


class DeleteUserForm(forms.Form):
    new_owner = forms.ModelChoiceField(
        User.objects.none(),
        label="Who gets their datasets?",
        empty_label="The administrators",
        required=False,
    )

    def __init__(self, leaving: User, data: Any):
        super().__init__(data)
        owners: Any = self.fields["new_owner"]
        owners.queryset = User.objects.filter(is_active=True).exclude(pk=leaving.pk).order_by("username")


class UserAdmin(auth_admin.UserAdmin):
    """For superusers. Staff status, groups and permissions mean nothing here, so they are left out."""

    actions = None
    add_form = AddUserForm
    form = ChangeUserForm
    list_display = ("username", "email", "is_active", "is_superuser", "last_login")
    list_filter = ()
    search_help_text = "Name or email address"
    filter_horizontal = ()
    fieldsets = (
        (None, {"fields": ("username", "password", "email")}),
        ("Access", {"fields": ("is_active", "is_superuser")}),
    )
    add_fieldsets = ((None, {"fields": ("username", "password1", "password2")}),)

    def has_module_permission(self, request: HttpRequest) -> bool:
        return request.user.is_superuser

    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.is_superuser

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_superuser

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_superuser

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_superuser and obj != request.user

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> tuple[str, ...]:
        """Nobody can lock themselves out, so the site always has an administrator."""
        return ("is_active", "is_superuser") if obj == request.user else ()

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[PlainList]:
        return PlainList

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        tokens = [("API tokens", {"fields": ("revoked",)})] if obj and tokens_of(obj).exists() else []
        return [*super().get_fieldsets(request, obj), *tokens]

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        if change and (count := revoke(form.cleaned_data["revoked"])):
            messages.success(request, f"Revoked {counted(count, 'token')}.")

    def user_change_password(self, request: HttpRequest, id: str, form_url: str = "") -> HttpResponse:
        """This page can disable a password, so one's own is changed on the account page."""
        if request.user.is_superuser and self.get_object(request, id) == request.user:
            messages.info(request, "Change your own password here. It cannot be disabled.")
            return redirect("account")
        return super().user_change_password(request, id, form_url)

    def delete_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        leaving = self.get_object(request, object_id)
        if not self.has_delete_permission(request, leaving):
            raise PermissionDenied
        if leaving is None:
            raise NotFound("There is no such user. They may be deleted already.")
        form = DeleteUserForm(leaving, request.POST if request.method == "POST" else None)
        if form.is_valid():
            delete_user(user=request.user, leaving=leaving, new_owner=form.cleaned_data["new_owner"])
            messages.success(request, f"The user {leaving.username} is deleted.")
            return redirect("admin:auth_user_changelist")
        owned = list(Dataset.objects.filter(owner=leaving).order_by("name").values_list("name", flat=True))
        context = {
            "opts": self.opts,
            "leaving": leaving,
            "form": form,
            "owned": owned,
            "names": listed(owned),
        }
        return TemplateResponse(
            request, "accounts/delete_user.html", self.admin_site.each_context(request) | context
        )
