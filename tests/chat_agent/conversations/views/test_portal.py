"""An app as its invited users and the public see it."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from blueprint.web import request_slots
from tests.support.apps import app_files, python
from tests.support.command_line import eventually
from tests.support.scripted_model import call, echo
from tests.support.site import Session

PARTS = {
    "tools": {
        "who": python("return me") | {"roles": ["client", "manager", "visitor"]},
        "broken": {"roles": ["visitor"], "sql": "select private_column from jobs"},
    },
    "pages": {
        "mine": {"title": "My page", "roles": ["client"], "blocks": [{"table": "select :me.email as address"}]},
        "staff": {"title": "Staff", "roles": ["manager"], "blocks": [{"form": "ship_job"}]},
        "open": {"title": "Open", "roles": ["visitor"], "blocks": [{"form": "broken"}]},
    },
}


@pytest.fixture
def shop(api, model):
    model.on("Who?", call("who"), echo)
    api.push(app_files(**PARTS))
    return api.site.url + api.app.url("portal:chat")


@pytest.fixture
def link_for(api, mail):
    def read(address):
        message = eventually(lambda: mail.to(address))[-1]
        mail.received.clear()
        return re.search(r"http\S+", message.get_content()).group()

    return read


@pytest.fixture
def join(api, shop, link_for):
    def accept(address, role):
        api.session().submit(api.page_url("users/"), email=address, role=role)
        person = Session()
        person.link = link_for(address)
        assert person.submit(person.link).url == shop
        return person

    return accept


def reply(person, url, text):
    conversation = person.submit(url, say=text).url
    return conversation, eventually(lambda: "Not helpful" in (html := person.get(conversation).text) and html)


def test_an_invite_works_once_and_opening_it_does_not_use_it(join):
    priya = join("priya@example.com", "client")
    late = Session()
    assert late.get(priya.link).status_code == 410
    late.get(priya.link.split("enter/")[0] + "sign-in/")
    assert late.post(priya.link).status_code == 410


def test_a_new_invite_withdraws_one_to_another_role(api, shop, join, link_for):
    api.session().submit(api.page_url("users/"), email="ann@example.com", role="manager")
    mistaken = link_for("ann@example.com")
    api.session().submit(api.page_url("users/"), email="Ann@example.com", role="client")
    assert [Session().get(link).status_code for link in (mistaken, link_for("Ann@example.com"))] == [410, 200]


def test_publishing_warns_of_users_whose_role_would_go(api, join):
    join("ann@example.com", "client")
    api.push({**app_files(), "app.yaml": "name: Shop\nroles: {manager: {}}"})
    assert "1 user in it will be locked out" in api.session().get(api.page_url("versions/publish/")).text


def test_a_user_talks_to_the_published_version_in_their_own_role(api, shop, join, model):
    priya = join("priya@example.com", "client")
    api.push(app_files(**PARTS, agent={"instructions": "Unpublished."}))
    _, html = reply(priya, f"{shop}?role=manager&email=lee@example.com", "Who?")
    assert api.app.conversations.get().transcript.tool_calls[0].result == {
        "email": "priya@example.com",
        "role": "client",
    }
    assert "Unpublished." not in model.requests[-1].body.decode()
    assert ("Tool call" in html, "/w/" in html, "My page" in html, "Staff" in html) == (False, False, True, False)
    assert "priya@example.com</td>" in priya.get(f"{shop}pages/mine/").text
    assert priya.post(f"{shop}pages/staff/", {"tool": "ship_job", "id": 1042}).status_code == 404
    assert "/accounts/login/" in priya.get(api.page_url("executions/")).url


def test_a_conversation_and_an_inbox_are_their_owners_alone(api, shop, join, model):
    dana, omar = join("dana@example.com", "client"), join("omar@example.com", "client")
    conversation, _ = reply(dana, shop, "Who?")
    preview = f"{shop}chat/{api.preview('Hi')['id']}/"
    for stranger, url in ((omar, conversation), (Session(), conversation), (dana, preview)):
        stranger.get(shop)
        statuses = [
            stranger.get(url),
            stranger.get(f"{url}news/"),
            stranger.post(url, {"say": "Hi"}),
            stranger.post(f"{url}mark/"),
        ]
        assert [response.status_code for response in statuses] == [404] * 4

    model.on("Ship.", call("ship_job", id=1042), "Done.")
    api.preview("Ship.", role="manager")
    assert ["Job 1042 has shipped" in person.get(f"{shop}inbox/").text for person in (dana, omar)] == [True, False]


def test_a_user_signs_in_again_by_email_until_they_are_removed(api, shop, join, link_for):
    join("Priya@example.com", "client")
    person = Session()
    for address in ("stranger@example.com", "priya@example.com"):
        assert "Check your email" in person.submit(f"{shop}sign-in/", email=address).text
    assert "priya@example.com" in person.submit(link_for("priya@example.com")).text
    assert api.app.deliveries.filter(kind="sign_in").count() == 1

    api.session().post(api.page_url("users/remove/"), {"email": "priya@example.com"})
    assert person.get(f"{shop}pages/mine/").status_code == 404


def test_the_public_needs_no_sign_in_sees_no_fault_and_is_rate_limited(api, shop):
    visitor = Session()
    reply(visitor, shop, "Who?")
    assert api.app.conversations.get().transcript.tool_calls[0].result == {"role": "visitor"}
    html = visitor.submit(f"{shop}pages/open/").text
    assert ("Something went wrong" in html, "private_column" in html) == (True, False)
    assert "private_column" in api.app.tool_errors.get(page="open").message

    # A fresh session each time: dropping cookies must not get round the limit.
    answers = [Session().submit(shop, say=f"Message {number}") for number in range(10)]
    assert [answer.status_code for answer in answers] == [200] * 9 + [429]
    assert "Message 9</textarea>" in answers[-1].text
    assert [Session().submit(f"{shop}pages/open/").status_code for _ in range(10)][-2:] == [200, 429]
    eventually(lambda: not api.app.conversations.exclude(status="idle").exists())


def test_with_no_public_role_a_stranger_is_asked_to_sign_in(api):
    api.push(app_files(roles={"visitor": {}}))
    assert Session().get(api.site.url + api.app.url("portal:chat")).url.endswith("/sign-in/")


def test_slow_pages_take_only_a_share_of_the_web_server(api, new_account, monkeypatch):
    monkeypatch.setattr(request_slots, "_SLOW_SECONDS", 0.01)
    block = {"table": "select pg_advisory_xact_lock(1)::text"}
    files = app_files(pages={"slow": {"title": "Slow", "roles": ["visitor"], "blocks": [block]}})
    other = new_account()
    for each in (api, other):
        each.push(files)

    def visit(whose):
        return Session().get(f"{api.site.url}/a/{whose.member.workspace.slug}/shop/pages/slow/", timeout=60).status_code

    with ThreadPoolExecutor(6) as pool, api.live_connection() as holder:
        holder.execute("select pg_advisory_lock(1)")
        visits = [pool.submit(visit, api) for _ in range(6)]
        eventually(lambda: sum(each.done() for each in visits) == 2)
        assert visit(other) == 200
    assert sorted(each.result() for each in visits) == [200] * 4 + [503] * 2
