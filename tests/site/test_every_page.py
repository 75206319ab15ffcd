"""What holds for every address of the site. A new one is found here by itself."""

import re

import pytest
from django.urls import URLResolver, get_resolver

from blueprint.spec.folder import EXAMPLE_FOLDER, read_folder
from tests.support.audit import problems_of
from tests.support.building import act
from tests.support.command_line import eventually
from tests.support.site import Session

NAMES = {
    "roles/": "manager",
    "tools/": "ship_job",
    "migrations/": "2_notes.sql",
    "tables/": "jobs",
    "hooks/": "tell_manager",
    "notifications/": "new_job",
    "signals/": "job_changed",
    "pages/": "my_jobs",
    "secrets/": "SMS",
}


def routes(resolver, start=""):
    for each in resolver.url_patterns:
        route = start + str(each.pattern)
        yield from routes(each, route) if isinstance(each, URLResolver) else [route]


@pytest.fixture
def urls(api, model, mail):
    """Each page route, filled in with things that exist, for an app in which something of every kind has happened."""
    from blueprint.delivery.queue import queue_link
    from chat_agent.build_chats.drafts import record_calls, start_chat
    from evals.build_page.comparing import queue_comparison

    example = read_folder(EXAMPLE_FOLDER, ("evals",))
    example["evals/intake.yaml"] += "required: true\n"
    api.push(example, slug="shop")
    with api.live_connection() as live:
        live.execute((EXAMPLE_FOLDER / "live_rows.sql").read_text())
    assert api.run("shop", "intake", repeat=2)["status"] == "passed"
    app = api.app
    app.secrets.create(name="SMS", eval_value="for evals only")
    webhook = app.webhooks.create(url="https://example.com/hooks", signal="never", signing_secret="whsec_")
    api.preview("Please ship job 2001.", role="manager")
    conversation = api.say(api.preview("I need 250 posters printed."), "What is the status of job 1042?")["id"]
    app.conversations.get(pk=conversation).marks.create(turn=2)
    queue_link(app, "omar@example.com", "client")
    api.push(example | {"migrations/2_notes.sql": "create table notes (id integer)"}, slug="shop")
    weakening = act("set_case", set="invite", name=app.eval_sets.get(slug="invite").spec.cases[0].title, say="Hello.")
    chat = record_calls(start_chat(app, api.member.user, "Be brief."), [act("set_instructions", text="Hi."), weakening])
    job = queue_comparison(chat, api.member.user, seen=chat.review.digest)
    eventually(lambda: app.jobs.filter(status="done").exists())

    def filled(route):
        def value(slot):
            before, name = route[: slot.start()], slot.group(1)
            if name == "name":
                return next(text for folder, text in NAMES.items() if before.endswith(folder))
            if before.endswith(("deliveries/", "webhooks/")):
                return str(webhook.pk if name == "number" else app.deliveries.first().pk)
            known = {"workspace": app.workspace.slug, "app": "shop", "slug": "intake", "format": "csv"}
            known |= {"chat": str(chat.pk), "job": str(job.pk)}
            return known.get(name, conversation if "uuid" in slot.group() else "1")

        return f"{api.site.url}/" + re.sub(r"<\w+:(\w+)>", value, route)

    return [filled(route) for route in routes(get_resolver()) if not route.startswith(("api/", "healthz", "operator/"))]


def test_every_builders_page_needs_sign_in_and_hides_from_outsiders_and_the_apps_own_users(
    urls, api, mail, new_account
):
    stranger, user, outsider = Session(), Session(), new_account().session()
    api.session().submit(api.page_url("users/"), email="priya@example.com", role="manager")
    user.submit(re.search(r"http\S+", eventually(lambda: mail.to("priya@example.com"))[0].get_content()).group())
    assert api.app.users.count() == 1
    builders = [url for url in urls if "/w/" in url]
    assert len(builders) > 70
    for session, expected in ((stranger, 302), (user, 302), (outsider, 404)):
        session.get(f"{api.site.url}/accounts/login/")
        for url in builders:
            assert session.get(url, allow_redirects=False).status_code in (expected, 405), url
            assert session.post(url, allow_redirects=False).status_code == expected, url


def test_every_page_is_accessible_in_light_and_dark_and_fits_a_phone(urls, api, mail, page):
    problems, seen = [], set()

    def audit():
        problems.extend(problems_of(page))

    def visit(url):
        response = page.request.get(url)
        if response.url not in seen and response.status != 405 and "<title>" in response.text():
            assert response.status in (200, 409) or "/a/" in url, url
            seen.add(response.url)
            page.goto(url)
            audit()

    for url in [*urls, f"{api.site.url}/?all"]:
        visit(url)
    assert len(seen) > 55

    # Pages that only an action leads to.
    api.request("POST", "/apps/shop/publish", json={"override_reason": "To see its record."})
    for path in ("versions/?again", "preview/pages/my_jobs/?again"):
        visit(api.page_url(path))
    for path, button in (
        ("try/tools/ship_job/?rows=status", "Try it"),
        ("try/pages/workshop/?role=manager&rows=status", "Ship it"),
        ("blueprint/tools/new/", "Save tool"),
    ):
        page.goto(api.page_url(path))
        for box in page.get_by_label("Id", exact=True).all():
            box.fill("1042")
        with page.expect_navigation():
            page.get_by_role("button", name=button).click()
        audit()
    page.get_by_role("link", name="Cancel").click()
    page.context.clear_cookies()
    page.goto(f"{api.site.url}/accounts/login/")
    audit()
    page.goto(re.search(r"http\S+", eventually(lambda: mail.to("omar@example.com"))[0].get_content()).group())
    audit()
    page.get_by_role("button", name="Accept the invite").click()
    page.get_by_label("Message").fill("Where is my order 1043?")
    page.get_by_role("button", name="Send").click()
    page.get_by_role("button", name="Not helpful").wait_for()
    audit()
    for url in urls:
        if "/a/" in url:
            visit(url)
    assert problems == []
