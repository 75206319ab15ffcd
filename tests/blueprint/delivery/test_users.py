"""A person keeps their rows and conversations, and nothing is removed without a question."""

import re

import pytest

from blueprint.store.live_upgrade import upgrade_live_databases
from blueprint.store.models import LiveDatabase
from tests.support.apps import app_files, python
from tests.support.command_line import eventually
from tests.support.mail import link_in
from tests.support.scripted_model import call, echo
from tests.support.site import Session

SQL = """create table people (email text, watchers text[]);
insert into people values ('omar@example.com', '{Kept@Example.com}');"""
PARTS = {
    "tools": {
        "who": python("return me") | {"roles": ["client"]},
        "enrol": python(
            "sql('insert into people values (:email)', email=email)\ninvite(email, 'client')", email="string"
        )
        | {"roles": ["manager"]},
    },
    "pages": {
        "me": {"title": "Me", "roles": ["client"], "blocks": [{"table": "select '[' || :me.email || ']' as me"}]}
    },
}


@pytest.fixture
def shop(api, model):
    model.on("Who?", call("who"), echo)
    api.push(app_files(SQL, **PARTS))
    return api.site.url + api.app.url("portal:chat")


@pytest.fixture
def accept(mail):
    def open_link(address):
        link, person = link_in(eventually(lambda: mail.to(address))[-1]), Session()
        mail.received.clear()
        person.submit(link)
        return person

    return open_link


@pytest.fixture
def join(api, shop, accept):
    builder = api.session()

    def invite(address, role="client"):
        builder.submit(api.page_url("users/"), email=address, role=role)
        return accept(address)

    return invite


def me_on(page):
    return re.search(r"\[(\S+@\S+)\]", page.text)[1]


def store_conversation(api, title, email, channel="user", role="client", owner="user:0"):
    fields = {"channel": channel, "owner": owner, "role": role, "email": email, "title": title, "status": "idle"}
    return api.app.conversations.create(version=api.app.published, touched_at=api.app.created_at, **fields)


def test_an_address_is_in_lower_case_unless_only_its_capitals_find_rows(api, shop, join, accept, model):
    assert me_on(join("Omar@Example.com").get(f"{shop}pages/me/")) == "omar@example.com"
    model.on("Enrol.", call("enrol", email="Zoe@Example.com"), "Done.")
    api.preview("Enrol.", role="manager")
    assert me_on(accept("Zoe@Example.com").get(f"{shop}pages/me/")) == "Zoe@Example.com"
    assert me_on(join("zoe@example.com").get(f"{shop}pages/me/")) == "Zoe@Example.com"

    typed = ["OMAR@example.com", "zoe@example.com", "Kept@Example.com", "New@Example.com"]
    previewed = [api.preview("Who?", email=email)["email"] for email in typed]
    assert previewed == ["omar@example.com", "Zoe@Example.com", "Kept@Example.com", "new@example.com"]


def test_the_upgrade_lowers_stored_addresses_that_no_row_holds(api, shop, join):

    omar, app = join("omar@example.com"), api.app
    app.users.update(email="Omar@Example.com")
    app.users.create(email="Kept@Example.com", role="client")
    app.entry_links.create(id="0" * 32, email="Ann@Example.com", role="client", digest="ann")
    earlier = store_conversation(api, "From before", "Omar@Example.com")
    LiveDatabase.objects.filter(app=app).update(format_version=1)
    upgrade_live_databases()

    assert {user.email for user in app.users.all()} == {"Kept@Example.com", "omar@example.com"}
    assert app.entry_links.get().email == "ann@example.com"
    omar.submit(f"{shop}chat/{earlier.pk}/", say="Who?")
    calls = eventually(lambda: app.conversations.get().transcript.tool_calls)
    assert calls[0].result["email"] == "omar@example.com"


def test_a_user_reaches_all_of_her_conversations_and_no_others(api, shop, join):
    dana = join("dana@example.com")
    owner = f"user:{api.app.users.get().pk}"
    hers = [store_conversation(api, f"Talk {number}.", "dana@example.com", owner=owner) for number in range(10)]
    others = [
        store_conversation(api, "Other", "dana@example.com", channel="preview", owner="builder:1"),
        store_conversation(api, "Other", "dana@example.com", role="manager", owner=owner),
        store_conversation(api, "Other", "", channel="public", owner="visitor:1"),
        store_conversation(api, "Other", "omar@example.com"),
    ]
    api.session().post(api.page_url("users/remove/"), {"email": "dana@example.com"})
    assert dana.get(f"{shop}chat/{hers[0].pk}/").status_code == 404

    dana = join("Dana@example.com")
    first = dana.get(shop).text
    second = dana.get(shop + re.search(r'href="[^"?]*(\?[^"#]*)[^"]*">Next', first)[1]).text
    assert re.findall(r"<span>(Talk \d\.|Other)", first + second) == [each.title for each in reversed(hers)]
    assert 'aria-current="page"><span>Talk 0.' in dana.get(f"{shop}chat/{hers[0].pk}/").text
    assert [dana.get(f"{shop}chat/{each.pk}/").status_code for each in others] == [404] * 4


def test_an_apps_error_pages_lead_back_to_the_app(api, shop):
    visitor, home = Session(), api.app.url("portal:chat")
    missing = [visitor.get(shop + path) for path in ("nothing", "pages/gone/", f"chat/{'0' * 8}/")]
    expired = visitor.request("POST", shop, data={"say": "Hi"})
    assert [page.status_code for page in (*missing, expired)] == [404, 404, 404, 403]
    for page in (*missing, expired):
        assert re.findall(r'<a [^>]*href="([^"]*)"', page.text) == [home]
    assert "<a " not in visitor.get(f"{api.site.url}/a/no/such-app/").text
    assert "Back to your apps" in visitor.get(f"{api.site.url}/nothing").text


def test_a_bounced_invite_says_so(api, shop, mail):
    mail.refusals["nobody@example.com"] = "550 5.1.1 No such user"
    builder = api.session()
    builder.submit(api.page_url("users/"), email="nobody@example.com", role="client")
    eventually(lambda: api.app.deliveries.filter(status="failed").exists())
    del mail.refusals["nobody@example.com"]
    html = builder.get(api.page_url("users/")).text
    assert ("not delivered" in html, "No such user" in html, "Expires" in html) == (True, True, False)


def test_every_removal_asks_first(api, shop, new_account, mail):
    colleague, owner, app = new_account("builder", beside=api), api.session(), api.app
    workspace = api.member.workspace
    owner.submit(api.workspace_url("members/"), email="new@example.com", role="viewer")
    app.users.create(email="a+b@example.com", role="client")
    app.entry_links.create(id="1" * 32, email="ann@example.com", role="client", digest="withdrawn")
    app.webhooks.create(url="https://example.com/hook", signing_secret="x")
    chat = app.build_chats.create(title="A draft", touched_at=app.created_at)
    leaver = new_account("viewer", beside=api)
    removals = [
        (owner, api.page_url("users/"), "Remove a+b@example.com", app.users),
        (owner, api.page_url("users/"), "Withdraw the invite", app.entry_links),
        (owner, api.page_url("webhooks/"), "Remove example.com", app.webhooks),
        (owner, api.workspace_url("members/"), "Withdraw the invitation", workspace.invitations),
        (colleague.session(), api.workspace_url("tokens/"), "Revoke", colleague.member.tokens),
        (owner, api.workspace_url("members/"), f"Remove {colleague.member.user.email}", workspace.members),
        (leaver.session(), api.workspace_url("settings/"), "Leave", workspace.members),
    ]
    for person, url, label, rows in removals:
        link = re.search(rf'href="([^"]*)" aria-label="{re.escape(label)}', person.get(url).text)[1]
        question, before = api.site.url + link.replace("&amp;", "&"), rows.count()
        assert "?</h1>" in person.get(question).text
        assert rows.count() == before
        person.submit(question)
        assert rows.count() == before - 1, label
    assert "Discard this draft?" in owner.get(f"{api.site.url}{chat.url}discard/").text
    assert app.build_chats.get().status == "idle"
