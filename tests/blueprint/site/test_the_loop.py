"""From a user's complaint to a published fix, in the browser."""

import re

from playwright.sync_api import expect

from tests.support.command_line import eventually
from tests.support.scripted_model import verdict

QUESTION = "What is the status of job 1042?"
RIGHT = "select id, item, quantity, status from jobs where id = :id and client_id = :me.id"
WRONG = RIGHT.replace("status", "'received' as status")


def go_to(page, section):
    page.get_by_role("navigation", name="This app").get_by_role("link", name=section, exact=True).click()


def set_the_look_up(page, sql):
    go_to(page, "Tools")
    page.get_by_role("link", name="Edit get_job").click()
    page.get_by_role("textbox", name="Code").fill(sql)
    page.get_by_role("button", name="Save tool").click()


def ask(user):
    user.get_by_label("Message").fill(QUESTION)
    user.get_by_role("button", name="Send").click()
    return user.locator(".bubble.agent").last


def test_a_wrong_answer_is_locked_holds_publishing_and_is_fixed(api, browser, mail, model, page):
    model.judge = lambda request: verdict("is **printing**" in request.json["messages"][-1]["content"])
    page.get_by_role("link", name="New app").click()
    page.get_by_role("button", name="example").click()
    set_the_look_up(page, WRONG)
    page.get_by_role("link", name="Publish v2").click()
    page.get_by_role("button", name="Publish v2").click()
    go_to(page, "Users")
    page.get_by_label("Email").fill("dana@example.com")
    page.get_by_role("button", name="Send invite").click()

    with browser.new_context() as elsewhere:
        user = elsewhere.new_page()
        user.goto(re.search(r"http\S+", eventually(lambda: mail.to("dana@example.com"))[0].get_content()).group())
        user.get_by_role("button", name="Accept the invite").click()
        expect(ask(user)).to_contain_text("is received")
        user.get_by_role("button", name="Not helpful").click()
        expect(user.get_by_text("Marked unhelpful")).to_be_visible()

        go_to(page, "Executions")
        page.get_by_role("link", name="Marked unhelpful").click()
        page.get_by_role("link", name=QUESTION).click()
        page.get_by_role("link", name="Lock this with an eval").click()
        page.get_by_label("What should have happened?").fill("The client learns the job's real status.")
        page.get_by_role("button", name="Save case").click()
        expect(page.locator("main")).not_to_contain_text(re.compile("dana|reyes", re.IGNORECASE))
        page.get_by_role("button", name="Run", exact=True).click()
        expect(page.locator(".verdict > .status")).to_have_text("Failed")

        go_to(page, "Agent")
        page.get_by_label("Instructions").fill("Be brief.")
        page.get_by_role("button", name="Save").click()
        page.get_by_role("link", name="Publish v3").click()
        expect(page.locator("#gate")).to_contain_text(re.compile(r"Publishing is held.*Run 2 failed", re.DOTALL))
        expect(page.get_by_role("button", name="Publish v3")).to_be_disabled()
        assert api.request("POST", "/apps/print-shop/publish").status_code == 409

        set_the_look_up(page, RIGHT)
        page.get_by_role("link", name="Publish v4").click()
        expect(page.locator("#gate")).to_contain_text("Run 3 passed")
        page.get_by_role("button", name="Publish v4").click()
        expect(page.locator(".app-state")).to_contain_text("Published")
        assert api.app.published.publications.get().override_reason == ""

        user.get_by_role("link", name="New conversation").click()
        expect(ask(user)).to_contain_text("is printing")
