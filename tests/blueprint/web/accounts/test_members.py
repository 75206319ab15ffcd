"""Roles, members, workspaces and tokens."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.test import override_settings

from blueprint.accounts import access, teams
from tests.support.apps import app_files
from tests.support.site import Api


def at_once(*calls):
    """What each raised, or None."""
    start = threading.Barrier(len(calls))

    def run(call):
        try:
            connection.ensure_connection()
            start.wait()
            call()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(calls)) as pool:
        return [future.exception() for future in [pool.submit(run, call) for call in calls]]


def test_a_builder_builds_but_neither_manages_members_nor_deletes_an_app(api, new_account):
    builder = new_account("builder", beside=api)
    builder.push(app_files(), slug="shop")
    session = builder.session()
    session.get(api.workspace_url("tokens/"))
    fields = {"slug": "shop", "role": "owner", "email": "x@example.com", "name": "Mine"}
    for url in (
        api.page_url("versions/delete-app/"),
        api.workspace_url("members/"),
        api.workspace_url(f"members/{builder.member.pk}/role/"),
        api.workspace_url(f"members/{api.member.pk}/remove/"),
        api.workspace_url("settings/"),
    ):
        answer = session.post(url, fields)
        assert (answer.status_code, "Only an owner can do this" in answer.text) == (403, True), url
    assert session.get(api.workspace_url("members/").replace("/workspaces/", "/workspaces/%00")).status_code == 404


def test_a_token_is_shown_once_follows_its_members_role_and_dies_with_the_membership(api, new_account):
    builder = new_account("builder", beside=api)
    theirs, owners, tokens = builder.session(), api.session(), api.workspace_url("tokens/")
    token = re.search(r"gr_[\w-]{43}", theirs.submit(tokens, name="<b>Nightly</b>").text).group()
    assert "already have a token of this name" in theirs.submit(tokens, name="<b>Nightly</b>").text
    stored, client = builder.member.tokens.get(name="<b>Nightly</b>"), Api(api.site, token)
    assert token not in str(vars(stored))
    for listing in (theirs.get(tokens).text, owners.get(tokens).text):
        assert (token in listing, f"{token[:9]}…" in listing, "&lt;b&gt;Nightly" in listing) == (False, True, True)
    assert api.token[:9] not in theirs.get(tokens).text
    assert theirs.post(f"{tokens}{api.member.tokens.get().pk}/revoke/").status_code == 404

    client.push(app_files(), slug="shop")
    assert (stored.last_used_at, "last used" in theirs.get(tokens).text) == (None, True)
    owners.post(api.workspace_url(f"members/{builder.member.pk}/role/"), {"role": "viewer"})
    assert (client.request("POST", "/apps/shop/publish").status_code, client.get("/apps")["count"]) == (403, 1)
    owners.post(f"{tokens}{stored.pk}/revoke/")
    assert [each.request("GET", "/apps").status_code for each in (client, builder)] == [401, 200]
    owners.post(api.workspace_url(f"members/{builder.member.pk}/remove/"))
    assert (builder.request("GET", "/apps").status_code, theirs.get(tokens).status_code) == (401, 404)


def test_the_last_owner_can_neither_leave_nor_step_down_but_anyone_else_can_leave(api, new_account):
    session, viewer = api.session(), new_account("viewer", beside=api).session()
    for path in ("settings/leave/", f"members/{api.member.pk}/role/"):
        assert "always keeps an owner" in session.post(api.workspace_url(path), {"role": "viewer"}).text
    assert "You are in no workspace" in viewer.post(api.workspace_url("settings/leave/")).text
    assert [each.role for each in api.member.workspace.members.all()] == ["owner"]


@pytest.mark.parametrize("act", ["leave", "demote", "remove"])
def test_two_owners_acting_at_once_leave_one_owner(api, new_account, act):

    one, other = api.member, new_account("owner", beside=api).member
    do = {
        "leave": lambda me, _: teams.leave(me),
        "demote": lambda me, them: teams.change_role(me, them, "viewer"),
        "remove": teams.remove_member,
    }[act]
    raised = at_once(lambda: do(one, other), lambda: do(other, one))
    assert sorted(type(each).__name__ for each in raised) == ["NoneType", "TeamChangeRefused"]
    assert one.workspace.members.filter(role="owner").count() == 1


def test_someone_in_several_workspaces_sees_them_all_and_chooses_where_an_app_goes(api, new_account):
    other, watched, closed = new_account(), new_account(), new_account()
    other.member.workspace.members.create(user=api.member.user, role="builder")
    watched.member.workspace.members.create(user=api.member.user, role="viewer")
    other.session().submit(other.workspace_url("settings/"), name="<i>Print</i>\r\nshop")
    session = api.session()
    home = session.get(api.site.url).text
    assert ("&lt;i&gt;Print&lt;/i&gt; shop" in home, watched.member.workspace.name in home) == (True, True)
    for place, status in ((other, 200), (watched, 403), (closed, 404)):
        url = f"{api.site.url}/apps/new/?workspace={place.member.workspace.slug}"
        assert session.post(url, {"start": "nothing", "name": "Notes", "role": "member"}).status_code == status
    assert [each.member.workspace.apps.count() for each in (api, other, watched, closed)] == [0, 1, 0, 0]


def test_only_an_operator_makes_workspaces_freely_and_open_sign_up_gives_one_each(api, new_account):

    user, url = new_account("viewer", beside=api).member.user, f"{api.site.url}/workspaces/new/"
    session = api.session()
    assert session.post(url, {"name": "Second"}).status_code == 403
    with pytest.raises(teams.TeamChangeRefused):
        teams.found_workspace(user, "Mine")
    with override_settings(SIGN_UP_IS_OPEN=True):
        at_once(*[lambda: teams.found_workspace(user, "Mine")] * 3)
    assert user.founded.count() == 1
    type(user).objects.filter(pk=api.member.user.pk).update(is_operator=True)
    assert "“日本” was created" in session.post(url, {"name": "日本"}).text


def test_the_token_command_gives_an_account_its_own_workspace_and_never_one_it_was_invited_to(api, new_account):

    user = new_account("owner", beside=api).member.user
    assert (access.ensure_user(user.email), user.memberships.count()) == (user, 1)
    own = access.ensure_account(user.email.upper())
    assert (own.is_owner, own.workspace.members.count(), access.ensure_account(user.email)) == (True, 1, own)
