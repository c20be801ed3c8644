"""Forms for joining, signing in, tokens, invitations and sharing."""

from typing import Any

from django import forms
from django.contrib.auth import forms as auth_forms
from django.contrib.auth.models import User

from classifier.models import Role
from classifier.services.people.users import is_taken, stored_name
from classifier.values import MAX_TEXT

_PASSWORD_HINT = "At least 8 characters; not a common password, only digits or much like your name."


class UniqueUsername:
    """For a form on a user: no two names differ by letter case alone."""

    cleaned_data: dict[str, Any]
    instance: User

    def clean_username(self) -> str:
        if is_taken(self.cleaned_data["username"], own_name=self.instance.username):
            raise forms.ValidationError("A user with that username already exists.")
        return self.cleaned_data["username"]


class SignInForm(auth_forms.AuthenticationForm):
    error_messages = {
        **auth_forms.AuthenticationForm.error_messages,
        "invalid_login": "That username and password do not match. Letter case counts in the password.",
    }

    def clean_username(self) -> str:
        return stored_name(self.cleaned_data["username"])


class JoinForm(UniqueUsername, auth_forms.UserCreationForm):
    def __init__(self, *args: Any, **kwargs: Any):
        super().__init__(*args, **kwargs)
        self.fields["username"].help_text = "Letters, digits and @ . + - _ with no spaces."
        self.fields["password1"].help_text = _PASSWORD_HINT
        self.fields["password2"].label, self.fields["password2"].help_text = "Password again", ""

    def clean_username(self) -> str:
        """The first administrator may be a user that a command made."""
        return self.instance.username if self.instance.pk else super().clean_username()


class PasswordForm(auth_forms.PasswordChangeForm):
    def __init__(self, user: User, data: Any = None):
        super().__init__(user, data)
        del self.fields["old_password"].widget.attrs["autofocus"]
        self.fields["old_password"].label = "Present password"
        self.fields["new_password1"].help_text = _PASSWORD_HINT
        self.fields["new_password2"].label, self.fields["new_password2"].help_text = "New password again", ""


class TokenForm(forms.Form):
    name = forms.CharField(label="What is it for?", max_length=MAX_TEXT)


class InvitationForm(forms.Form):
    name = forms.CharField(label="Who is it for?", max_length=MAX_TEXT)
    uses = forms.IntegerField(label="Number of people", min_value=1, max_value=1000, initial=1)
    days = forms.IntegerField(label="Days it lasts", min_value=1, max_value=90, initial=7)


class ShareForm(forms.Form):
    username = forms.CharField(
        label="Usernames",
        max_length=20_000,
        help_text="One, or several with commas or spaces between them.",
        widget=forms.TextInput({"autocapitalize": "none", "autocomplete": "off"}),
    )
    role = forms.TypedChoiceField(
        choices=[(role.value, role.label) for role in (Role.VIEWER, Role.EDITOR)],
        coerce=lambda value: Role(int(value)),
    )

    def clean_username(self) -> list[str]:
        if names := self.cleaned_data["username"].replace(",", " ").replace(";", " ").split():
            return names
        raise forms.ValidationError("Give at least one username.")


class HandOverForm(forms.Form):
    prefix = "owner"
    username = forms.CharField(
        label="New owner's username",
        max_length=MAX_TEXT,
        widget=forms.TextInput({"autocapitalize": "none", "autocomplete": "off"}),
    )


class DeleteForm(forms.Form):
    confirmation = forms.CharField(widget=forms.TextInput({"autocapitalize": "none", "autocomplete": "off"}))

    def __init__(self, slug: str, data: Any = None):
        super().__init__(data)
        self.slug = slug
        self.fields["confirmation"].label = f"Type {slug} to confirm"

    def clean_confirmation(self) -> None:
        if self.cleaned_data["confirmation"] != self.slug:
            raise forms.ValidationError(f"That is not {self.slug}, so nothing was deleted.")
