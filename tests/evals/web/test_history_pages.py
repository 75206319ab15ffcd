"""Repeats, filters, links, comparing, re-scoring and partial runs."""

from playwright.sync_api import expect

from tests.support.apps import app_files, case
from tests.support.history import fill_history, queries_for
from tests.support.scripted_model import call, echo, in_turn, verdict
from tests.support.servers import Response

QUIET = {"not_sends": "any"}


def push(api, *cases, **parts):
    api.push(app_files(sets={"a": {"cases": list(cases)}}, **parts))


def test_a_role_a_message_and_an_intent_are_a_whole_case(api, page, model):
    model.judge = verdict(False, "It never gave the status.")
    push(api, case("Hi", QUIET))
    page.goto(api.page_url("evals/sets/a/cases/new/"))
    expect(page.locator("fieldset").first.locator("label")).to_have_text(["Role", "Message", "Intent"])
    page.get_by_label("Message").fill("Where is job 1042?")
    page.get_by_label("Intent").fill("The client learns the status.")
    page.get_by_role("button", name="Save case").click()
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.locator("#case-2 summary")).to_contain_text("It never gave the status.")


def test_invented_words_are_highlighted(api, page, model):
    model.on("Status?", call("get_job", id=1042), "Job 1042 is **shipped** & costs $42.")
    push(api, case("Status?", {"grounded": True}))
    api.run("shop", "a")
    page.goto(api.page_url("evals/runs/1/cases/1/"))
    expect(page.locator("mark")).to_contain_text(["shipped", "42"])
    expect(page.locator("mark")).to_have_count(2)


def test_repeats_filters_and_links(api, page, model):
    model.on("Flaky", in_turn("no", "yes"))
    model.on("Down", in_turn(Response(400), "OK."))
    push(api, case("Fine", QUIET), case("Flaky", {"contains": "yes"}), case("Down", QUIET))
    page.goto(api.page_url("evals/sets/a/"))
    page.get_by_role("button", name="Run 5 times").click()
    expect(page.locator(".verdict")).to_contain_text("13 of 14 passed (69–99%), 1 error")
    expect(page.locator("#case-2-summary")).to_contain_text("4 of 5 passed (38–96%)")
    for name, shown in (("Flaky", "Flaky"), ("Failed", "Flaky"), ("Error", "Down")):
        page.get_by_role("navigation", name="Show cases").get_by_role("link", name=name).click()
        expect(page.locator(".result-main strong")).to_have_text([shown])
    page.goto(api.page_url("evals/runs/1/cases/2/trials/4/"))
    expect(page.locator(".trial:visible")).to_have_id("case-2-trial-4")


def test_compare_defaults_to_the_previous_version_and_leads_with_what_regressed(api, page, model):
    model.on("Status?", call("get_job", id=1042), echo)
    cases = case("Hi", QUIET), case("Status?", {"contains": "printing"})
    push(api, *cases)
    api.run("shop", "a")
    baseline = api.run("shop", "a")
    push(api, *cases, tools={"get_job": {"parameters": {"id": "integer"}, "sql": "select 'lost' as status"}})
    api.run("shop", "a")
    last = api.run("shop", "a")

    compared = api.get(f"/runs/{last['id']}/compare")
    assert (compared["before"], [each["change"] for each in compared["cases"]]) == (
        baseline["id"],
        ["same", "regressed"],
    )
    page.goto(api.page_url("evals/runs/4/"))
    page.get_by_role("link", name="Compare").click()
    expect(page).to_have_url(api.page_url("evals/compare/2/4/"))
    expect(page.locator(".result-main strong")).to_have_text(["Status?", "Hi"])
    expect(page.locator(".pair .bubble.agent:visible")).to_contain_text(["printing", "lost"])
    expect(page.locator(".diff .added")).to_contain_text("select 'lost' as status")
    page.get_by_label("Before").select_option("3")
    page.get_by_role("button", name="Compare").click()
    expect(page.locator("main")).to_contain_text("both runs are on v2")


def test_the_chart_adds_up_only_runs_of_the_same_set_and_version(api, page):
    for cases in ([case("Hi", QUIET)], [case("Hi", QUIET), case("Ho", {"contains": "never"})]):
        push(api, *cases)
        api.run("shop", "a", repeat=2)
        api.run("shop", "a")
    page.goto(api.page_url("evals/sets/a/cases/2/delete/"))
    page.get_by_role("button", name="Delete case").click()
    api.run("shop", "a")
    page.reload()
    expect(page.locator(".columns").first.locator("li")).to_have_text(["v1100%3/3", "v250%3/6", "v2100%1/1"])
    expect(page.locator(".plot .break")).to_have_count(2)


def test_rescoring_calls_no_agent_and_keeps_the_original(api, page, model):
    push(api, case("Hi", {"contains": "never"}))
    original = api.run("shop", "a")
    push(api, case("Hi", {"contains": "OK"}))
    model.requests.clear()
    page.goto(api.page_url("evals/runs/1/"))
    page.get_by_role("button", name="Re-score").click()
    expect(page.locator("#case-1-summary")).to_contain_text("was failed")
    expect(page.locator(".verdict")).to_contain_text("1 passed")

    again = api.ended(api.request("POST", f"/runs/{original['id']}/rescore").json())
    assert (again["status"], again["original_status"], again["rescored_from"]) == ("passed", "failed", original["id"])
    assert (api.get(f"/runs/{original['id']}"), model.requests) == (original, [])
    assert api.get("/apps/shop/evals")["items"][0]["last_run"]["id"] == original["id"]

    reseeded = {"seed": {"sql": "delete from jobs"}, "cases": [case("Hi", {"contains": "OK"})]}
    api.push(app_files(sets={"a": reseeded}), slug="shop")
    page.goto(api.page_url("evals/runs/1/"))
    page.get_by_role("button", name="Re-score").click()
    expect(page.locator("#case-1-summary")).to_contain_text("The seed has changed")
    expect(page.locator(".verdict")).to_contain_text("1 with no verdict")


def test_a_run_up_to_a_case_is_never_the_sets_last_status(api, page, model):
    model.on("Add", call("add_job"), "Added.")
    push(api, case("Hi", QUIET), case("Add", {"contains": "never"}), case("Later", {"contains": "never"}))
    whole = api.run("shop", "a")
    page.goto(api.page_url("evals/runs/1/"))
    expect(page.locator("#case-3-summary")).to_contain_text("knock-on failure: the earlier case “Add”")
    page.locator("#case-1-summary").click()
    page.get_by_role("button", name="Run up to this case").click()
    expect(page.locator(".verdict")).to_contain_text("Passed")
    expect(page.locator(".result")).to_have_count(1)

    assert len(api.run("shop", "a", up_to="Add")["cases"]) == 2
    assert api.get("/apps/shop/evals")["items"][0]["last_run"]["id"] == whole["id"]
    page.goto(api.page_url("evals/"))
    expect(page.locator(".set-last")).to_contain_text("Failed")


def test_the_list_and_a_runs_page_take_no_more_queries_as_sets_runs_and_cases_grow(api, model):
    def counts(run):
        return [queries_for(api.member.user, api.app.url(*page)) for page in (["evals:index"], ["evals:run", run])]

    one = {"cases": [case("Hi", {"not_sends": "any"})]}
    api.push(app_files(sets={"s0": one}), slug="shop")
    api.run("shop", "s0")
    few = counts(1)
    api.push(app_files(sets={f"s{number}": one for number in range(20)}), slug="shop")
    fill_history(api.app, 300)
    long = {"cases": [case("Hi", {"not_sends": "any"}, name=f"Case {number}") for number in range(8)]}
    api.push(app_files(sets={"s0": long}), slug="shop")
    assert counts(api.run("shop", "s0", repeat=2)["number"]) == few


def test_a_long_list_of_sets_has_pages_and_a_set_moves_across_them(api, page):
    one = {"cases": [case("Hi", {"not_sends": "any"})]}
    api.push(app_files(sets={f"s{number:02}": one | {"name": f"Set {number}"} for number in range(22)}))
    page.goto(api.page_url("evals/"))
    expect(page.get_by_text("for 44 model calls")).to_be_visible()
    page.get_by_role("link", name="Next").click()
    page.get_by_role("button", name="Move Set 20 up").click()
    expect(page.locator(".set-name a")).to_have_text(["Set 19", "Set 21"])
