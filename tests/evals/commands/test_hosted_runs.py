"""`greenroom run --server`, a run's downloads, and tools from a table."""

import json

from playwright.sync_api import expect

from blueprint.spec.folder import read_folder
from tests.support.apps import app_files, case
from tests.support.command_line import remote

SETS = {"good": {"cases": [case("Hi", {"contains": "OK"})]}, "bad": {"cases": [case("=1+1", {"contains": "two"})]}}


def test_a_hosted_apps_sets_are_run_waited_for_and_reported(api, app_folder, tmp_path):
    folder = app_folder(sets=SETS)
    api.push(read_folder(folder, ("evals",)))
    files = {flag: tmp_path / flag for flag in ("json", "junit", "markdown", "csv")}
    done = remote(
        api, "run", "shop", "--repeat", 2, *(part for flag, path in files.items() for part in (f"--{flag}", path))
    )
    assert (done.returncode, "good: PASSED" in done.stdout) == (1, True)
    runs = json.loads(files["json"].read_text())["runs"]
    assert [(run["set"], run["status"], run["repeat"]) for run in runs] == [("bad", "failed", 2), ("good", "passed", 2)]
    assert all("expected the reply to contain “two”" in path.read_text() for path in files.values())
    download = api.session().get(api.page_url("evals/runs/1/download/csv/"))
    assert (",'=1+1," in download.text, "bad-run-1.csv" in download.headers["Content-Disposition"]) == (True, True)

    assert remote(api, "run", folder, "good").returncode == 0
    (folder / "migrations" / "3_mine.sql").write_text("select 1")
    differing = remote(api, "run", folder, "good")
    assert (differing.returncode, "Push it first" in differing.stderr) == (2, True)


def test_a_run_that_outlasts_the_wait_is_cancelled_and_is_not_green(api, model):
    model.on("Hi", model.never_answers)
    api.push(app_files(sets=SETS))
    assert remote(api, "run", "shop", "good", "--wait", 1).returncode == 3
    assert api.app.runs.get().status == "cancelled"


def test_the_tools_page_offers_tools_for_a_table(api, page):
    api.push(
        app_files(sql="create table notes (id serial primary key, client_id integer references clients, body text)")
    )
    page.goto(api.page_url("blueprint/tools/"))
    page.get_by_role("link", name="From a table").click()
    page.get_by_label("Table", exact=True).select_option("notes")
    expect(page.get_by_text("get_note")).to_be_visible()
    page.get_by_label("Rows that they reach").select_option("client_id")
    expect(page.get_by_text("Add one note of the user's own.")).to_be_visible()
    page.get_by_label("Update").uncheck()
    page.get_by_role("button", name="Add tools").click()
    expect(page.get_by_text("needs a profile query")).to_contain_text("manager")
    tools = api.app.latest.blueprint.app.tools
    assert (list(tools)[-3:], "client_id = :me.id" in tools["get_note"].sql) == (
        ["get_note", "list_notes", "create_note"],
        True,
    )
