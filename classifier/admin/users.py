from typing import Any

from django.contrib.auth import admin as auth_admin
from django.http import HttpRequest

from classifier.admin.lists import PlainList


class UserAdmin(auth_admin.UserAdmin):
    """For superusers. Staff status, groups and permissions mean nothing here, so they are left out."""

    actions = None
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
