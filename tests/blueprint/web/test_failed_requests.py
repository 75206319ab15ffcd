"""A request that a page makes by itself says when it fails."""

from playwright.sync_api import expect

from tests.support.apps import app_files, case
from tests.support.browser import press

SETS = {"a": {"cases": [case("Hi", {"not_sends": "any"})]}}


def test_a_failed_request_says_why_and_the_typing_stays(api, browser):
    api.push(app_files(sets=SETS))
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(api.sign_in_link())
        page.goto(api.page_url("evals/sets/a/cases/1/"))
        page.get_by_label("Message").fill("Mine")
        alert, add = page.get_by_role("alert"), page.get_by_role("button", name="Add a check")

        context.set_offline(True)
        add.click()
        expect(alert).to_contain_text("could not be reached")
        context.set_offline(False)
        press(page, "Add a check")
        expect(alert).to_be_hidden()

        page.route("**/cases/1/", lambda route: route.fulfill(status=502), times=1)
        add.click()
        expect(alert).to_contain_text("went wrong on the server")

        api.app.eval_sets.all().delete()
        add.click()
        expect(alert).to_contain_text("no longer exists")

        context.clear_cookies(name="greenroom_session")
        add.click()
        expect(alert).to_contain_text("signed out")
        expect(page.get_by_label("Message")).to_have_value("Mine")


def test_polling_outlasts_an_outage_and_stops_at_a_404(api, page):
    api.push(app_files(sets=SETS))
    app = api.app
    stored = app.eval_sets.get()
    stored.runs.create(app=app, number=1, revision=stored.revision, version=app.latest, case_count=1, repeat=1)
    page.goto(api.page_url("evals/runs/1/"))
    alert = page.get_by_role("alert")
    page.context.set_offline(True)
    expect(alert).to_contain_text("keeps trying")
    page.context.set_offline(False)
    expect(alert).to_be_hidden()

    stored.delete()
    expect(alert).to_contain_text("no longer exists")
    asked = []
    page.on("request", asked.append)
    page.evaluate("""async () => {
        for (const _ of [1, 2]) await new Promise((done) => document.addEventListener("htmx:beforeRequest", done));
    }""")
    assert asked == []
