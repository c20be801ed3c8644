"""Accounts, sharing and the health route."""

from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path

from classifier.forms.accounts import SignInForm
from classifier.views import accounts, health, invitations, sharing

urlpatterns = [
    path("health/", health.health, name="health"),
    path(
        "accounts/login/",
        LoginView.as_view(template_name="accounts/login.html", form_class=SignInForm),
        name="login",
    ),
    path("accounts/logout/", LogoutView.as_view(), name="logout"),
    path("accounts/", accounts.account, name="account"),
    path("accounts/password/", accounts.change_password, name="change-password"),
    path("accounts/tokens/", accounts.new_token, name="new-token"),
    path("accounts/tokens/<int:token_id>/revoke/", accounts.revoke, name="revoke-token"),
    path("invitations/", invitations.invitations, name="invitations"),
    path("invitations/<int:invitation_id>/withdraw/", invitations.withdraw, name="withdraw-invitation"),
    path("join/<slug:secret>/", invitations.join, name="join"),
    path("datasets/<slug:slug>/share/", sharing.share, name="share"),
    path("datasets/<slug:slug>/share/<int:membership_id>/remove/", sharing.unshare, name="unshare"),
    path("datasets/<slug:slug>/share/publish/", sharing.publish, name="publish"),
    path("datasets/<slug:slug>/share/owner/", sharing.hand_over, name="hand-over"),
    path("datasets/<slug:slug>/share/delete/", sharing.delete, name="delete-dataset"),
]
