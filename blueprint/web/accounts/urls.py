from allauth.account import views as allauth
from django.urls import include, path, register_converter
from django.urls.converters import StringConverter

from blueprint.web.accounts import signing_in, tokens, workspaces


class _UserId(StringConverter):
    regex = "[0-9A-Za-z]+"


register_converter(_UserId, "uid")

_accounts = [
    path("link/<str:key>", signing_in.sign_in_link, name="sign_in_link"),
    path("invitation/<str:key>", signing_in.invitation, name="invitation"),
    path("login/", signing_in.sign_in, name="account_login"),
    path("logout/", allauth.logout, name="account_logout"),
    path("inactive/", allauth.account_inactive, name="account_inactive"),
    path("signup/", allauth.signup, name="account_signup"),
    path("confirm/", allauth.email_verification_sent, name="account_email_verification_sent"),
    path("confirm/<str:key>/", allauth.confirm_email, name="account_confirm_email"),
    path("password/", allauth.password_change, name="account_change_password"),
    path("password/set/", allauth.password_set, name="account_set_password"),
    path("password/reset/", signing_in.ask_for_reset, name="account_reset_password"),
    path("password/reset/sent/", allauth.password_reset_done, name="account_reset_password_done"),
    path("password/reset/<uid:uidb36>-<str:key>/", signing_in.Reset.as_view(), name="account_reset_password_from_key"),
]
_members = [
    path("", workspaces.members, name="index"),
    path("<int:member>/role/", workspaces.change_role, name="role"),
    path("<int:member>/remove/", workspaces.remove_member, name="remove"),
    path("invitations/<int:invitation>/withdraw/", workspaces.withdraw, name="withdraw"),
]
_tokens = [path("", tokens.index, name="index"), path("<int:token>/revoke/", tokens.revoke, name="revoke")]
_settings = [path("", workspaces.rename, name="index"), path("leave/", workspaces.leave, name="leave")]
urlpatterns = [
    path("accounts/", include(_accounts)),
    path("workspaces/new/", workspaces.new, name="new_workspace"),
    path("workspaces/<str:workspace>/members/", include((_members, "members"))),
    path("workspaces/<str:workspace>/tokens/", include((_tokens, "tokens"))),
    path("workspaces/<str:workspace>/settings/", include((_settings, "workspace"))),
]
