"""Invitations, sign-up, password reset and throttling."""

import itertools
import re
import socket
from urllib.parse import urlsplit

import pytest
from django.contrib.auth import get_user, get_user_model
from django.test import Client, override_settings
from django.utils import timezone

from blueprint.accounts import access
from blueprint.delivery.mail import mail_server, send_mail
from blueprint.delivery.models import Delivery
from blueprint.store.models import App
from tests.support.mail import link_in
from tests.support.site import Session

PASSWORD = "a long enough phrase"
_numbers = itertools.count(1)


@pytest.fixture(autouse=True)
def _public_address(site):
    with override_settings(
        SITE_URL="https://greenroom.example", PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"]
    ):
        yield


@pytest.fixture
def email():
    return f"person{next(_numbers)}@example.com"


def visitor(user=None, host="localhost"):
    client = Client(headers={"host": host}, REMOTE_ADDR=f"192.0.2.{next(_numbers) % 250}")
    if user:
        client.force_login(user)
    return client


def invite(api, email, role="builder"):
    return visitor(api.member.user).post(api.member.workspace.url("members:index"), {"email": email, "role": role})


def handed_link(api, email):
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("EMAIL_URL")
        return re.search(r"/accounts/invitation/\w+", invite(api, email).text).group()


def mailed_path(mail, email):
    link = urlsplit(link_in(mail.to(email)[-1]))
    assert (link.scheme, link.netloc) == ("https", "greenroom.example")
    return link.path


def can_sign_in(email, password=PASSWORD):
    client = visitor()
    client.post("/accounts/login/", {"login": email, "password": password})
    return get_user(client).is_authenticated


def test_an_invitation_makes_an_account_with_its_role_once(api, mail, email):
    invite(api, email.upper(), "viewer")
    path, client = mailed_path(mail, email), visitor()
    assert "too common" in client.post(path, {"password": "password"}).text
    assert "You have joined" in client.post(path, {"password": PASSWORD}, follow=True).text
    assert [(each.workspace, each.role) for each in get_user(client).memberships.all()] == [
        (api.member.workspace, "viewer")
    ]
    assert (visitor().post(path, {"password": PASSWORD + "!"}).status_code, can_sign_in(email)) == (410, True)
    assert "already a member" in invite(api, email).text


@pytest.mark.parametrize("fate", ["expired", "withdrawn", "replaced", "its sender stepped down"])
def test_an_invitation_stops_working(api, new_account, email, fate):
    path, workspace, owner = handed_link(api, email), api.member.workspace, visitor(api.member.user)
    assert visitor().get(path).status_code == 200
    if fate == "expired":
        workspace.invitations.update(expires_at=timezone.now())
    elif fate == "withdrawn":
        owner.post(workspace.url("members:withdraw", workspace.invitations.get().pk))
    elif fate == "replaced":
        handed_link(api, email)
    else:
        new_account("owner", beside=api)
        owner.post(workspace.url("members:role", api.member.pk), {"role": "builder"})
    assert (visitor().post(path, {"password": PASSWORD}).status_code, can_sign_in(email)) == (410, False)


def test_an_invitation_never_opens_an_existing_account_and_only_its_addressee_can_accept(api, new_account, mail):
    invited, other = new_account().member.user, new_account().member.user
    invite(api, invited.email)
    for link in (lambda: mailed_path(mail, invited.email), lambda: handed_link(api, invited.email)):
        path = link()
        assert [visitor(who).post(path, {"password": PASSWORD}).status_code for who in (None, other)] == [403, 403]
    assert (can_sign_in(invited.email), api.member.workspace.members.count()) == (False, 1)
    visitor(invited).post(path)
    assert api.member.workspace.members.get(user=invited).role == "builder"


@pytest.mark.parametrize("proof", ["a mailed invitation", "the operator"])
def test_an_account_made_with_a_handed_link_is_lost_to_whoever_proves_the_address(api, new_account, mail, email, proof):

    holder = visitor()
    holder.post(handed_link(api, email), {"password": PASSWORD})
    assert get_user(holder).email == email
    if proof == "the operator":
        access.ensure_account(email)
    else:
        invite(new_account(), email)
        visitor().post(mailed_path(mail, email), {"password": "the real person's own"})
        assert can_sign_in(email, "the real person's own")
    assert (get_user(holder).is_authenticated, can_sign_in(email)) == (False, False)


def test_sign_up_is_closed_unless_opened_and_then_needs_the_address_confirmed(mail, email):
    form = {"email": email, "password1": PASSWORD}
    assert "By invitation only" in visitor().post("/accounts/signup/", form).text
    assert not get_user_model().objects.filter(email=email).exists()
    with override_settings(SIGN_UP_IS_OPEN=True, ACCOUNT_EMAIL_VERIFICATION="mandatory"):
        assert "Check your email" in visitor().post("/accounts/signup/", form, follow=True).text
        assert not can_sign_in(email)
        assert "Confirm only if" in visitor().get(mailed_path(mail, email)).text
        visitor().post(mailed_path(mail, email))
        assert can_sign_in(email)
        client = visitor(get_user_model().objects.get(email=email))
        assert [client.post("/workspaces/new/", {"name": "Mine"}).status_code for _ in range(2)] == [302, 403]


def test_a_password_is_reset_once_by_a_link_to_the_sites_own_address_and_old_sessions_end(api, mail, email):
    user, client = api.member.user, visitor(host="localhost:1")
    old_session = visitor(user)
    for address in (user.email, email):
        assert "Check your email" in client.post("/accounts/password/reset/", {"email": address}, follow=True).text
    assert "has no account there" in mail.to(email)[0].get_content()
    path = mailed_path(mail, user.email)
    client.post(client.get(path)["Location"], {"password1": PASSWORD, "password2": PASSWORD})
    assert (can_sign_in(user.email), get_user(old_session).is_authenticated) == (True, False)
    assert "no longer works" in visitor().get(path).text


def test_a_silent_or_refusing_mail_server_gives_a_clear_error(api, mail, email, monkeypatch):
    monkeypatch.setitem(mail.refusals, email, "550 No such user")
    assert "refused mail to this address" in invite(api, email).text
    monkeypatch.setattr("blueprint.delivery.account_mail._SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("EMAIL_URL", f"smtp://127.0.0.1:{silent.getsockname()[1]}")
        page, reset = invite(api, email).text, visitor().post("/accounts/password/reset/", {"email": email})
    assert ("not taking mail" in page, f'value="{email}"' in page) == (True, True)
    assert (reset.status_code, "not taking mail" in reset.text) == (503, True)
    assert not api.member.workspace.invitations.exists()


@pytest.mark.parametrize("name", ["R&D <b>\r\nBcc: spy@example.com", "=?utf-8?q?a=0D=0ABcc:_spy?=", 'é, "x" ' * 8])
def test_names_stay_text_in_mail_headers(api, mail, email, name):

    api.member.workspace.name = name
    api.member.workspace.save()
    invite(api, email)
    content = f'{{"to": "{email}", "subject": "Hi", "body": "Hello."}}'
    send_mail(Delivery(app=App(name=name), content_json=content), mail_server())
    (invitation, notification), line = mail.to(email), " ".join(name.split())
    assert [recipients for recipients, _ in mail.received] == [[email]] * 2
    assert invitation["subject"].replace("\u2060", "").split() == f"Join “{name}” on Greenroom".split()
    (sender,) = notification["from"].addresses
    assert (sender.display_name.replace("\u2060", "").replace(" ", ""), sender.username) == (
        line.replace(" ", ""),
        "greenroom",
    )


def test_an_address_is_never_decoded_into_another(api, mail):
    assert "No invitation was made" in invite(api, "=?utf-8?q?other?=@example.com").text
    assert mail.received == []


def test_wrong_passwords_are_counted_across_addresses_and_host_names(api):
    email = api.member.user.email
    for port in range(1, 6):
        answer = visitor(host=f"localhost:{port}").post("/accounts/login/", {"login": email, "password": "wrong"})
        assert "not correct" in answer.text
    assert "Too many failed" in Session().submit(f"{api.site.url}/accounts/login/", login=email, password="x").text


def test_behind_a_proxy_limits_follow_the_client_and_not_what_it_claims(site):
    def ask(client, claimed):
        session, url = Session(), f"{site.url}/accounts/signup/"
        session.headers["X-Forwarded-For"] = f"203.0.113.{claimed}, {client}"
        session.get(f"{site.url}/accounts/login/")
        return session.post(url).status_code

    assert [ask("198.51.100.1", claimed) for claimed in range(21)] == [200] * 20 + [429]
    assert ask("198.51.100.2", 0) == 200
