"""Sets that run by themselves, and sets that hold publishing."""

import pytest

from tests.support.apps import app_files, case
from tests.support.command_line import run_command
from tests.support.servers import Response

PAGES = {"p": {"title": "P", "blocks": [{"table": "select 1"}]}}


def guarded(words="OK", **settings):
    return {"guard": {"required": True, **settings, "cases": [case("Hi", {"contains": words})]}}


@pytest.fixture
def held(api):
    """Tries to publish, and gives what held it, or None."""

    def publish():
        response = api.request("POST", "/apps/shop/publish")
        assert response.status_code in (200, 409)
        return None if response.ok else response.json()["detail"]

    return publish


def test_publishing_waits_for_a_current_green_run(api, held, model):
    api.push(app_files(sets=guarded()))
    api.push(app_files(sets=guarded(), agent={"instructions": "Two."}))
    assert "`guard`): It has not run on v2" in held()
    api.run("shop", "guard", up_to="Hi")
    assert "has not run" in held()

    passed = api.run("shop", "guard")
    model.on("Hi", "No.")
    api.run("shop", "guard")
    assert "Run 3 failed" in held()
    api.ended(api.request("POST", f"/runs/{passed['id']}/rescore").json())
    assert "Run 3 failed" in held()
    model.on("Hi", Response(401))
    api.run("shop", "guard")
    assert "no verdict" in held()
    assert api.app.published.number == 1

    model.on("Hi", "OK.")
    api.run("shop", "guard")
    api.app.runs.update(unconfirmed=True)
    assert "not confirmed" in held()
    api.app.runs.update(unconfirmed=False)
    assert (held(), api.app.published.number) == (None, 2)


def test_a_result_is_outdated_by_the_set_the_model_or_the_app_but_not_by_pages(api, held):
    api.push(app_files(sets=guarded()))
    api.run("shop", "guard")
    api.push(app_files(sets=guarded(), pages=PAGES))
    assert held() is None
    assert "outdated" not in api.session().get(api.page_url("evals/")).text

    api.push(app_files(sets=guarded("O")))
    assert "The set has changed" in held()
    api.push(app_files(sets=guarded(), timezone="Asia/Tokyo"))
    assert "The app has changed" in held()
    api.push(app_files(sets=guarded(repeat=3)))
    assert "fewer trials" in held()
    api.push(app_files(sets=guarded()))
    api.app.runs.update(model_server="another")
    assert "The model has changed" in held()
    api.app.runs.update(model_server="", model="last year's")
    assert "The model has changed" in held()
    assert "outdated" in api.session().get(api.page_url("evals/")).text


def test_a_set_runs_by_itself_unless_only_pages_changed(api):
    sets = guarded(auto_run=True) | {"manual": {"cases": [case("Hi", {"contains": "OK"})]}}
    for parts in ({}, {"pages": PAGES}, {"pages": PAGES}, {"timezone": "Asia/Tokyo"}):
        api.push(app_files(sets=sets, **parts))
    api.push(app_files(sets=guarded("O", auto_run=True), timezone="Asia/Tokyo", pages=PAGES))
    runs = [api.ended(run) for run in api.get("/apps/shop/evals/guard/runs")["items"]]
    assert ([run["app_version"] for run in runs], api.app.runs.count()) == ([5, 4, 1], 3)


def test_the_command_exits_1_until_a_reason_overrides_it_and_the_reason_is_kept(api):
    api.push(app_files(sets=guarded()))
    api.push(app_files(sets=guarded(), timezone="Asia/Tokyo"))
    command = ("publish", "shop", "--server", api.site.url, "--token", api.token)
    refused = run_command(*command)
    assert (refused.returncode, "guard" in refused.stderr) == (1, True)
    assert run_command(*command, "--override", "The model is down.").returncode == 0
    publication = api.app.published.publications.get()
    assert (publication.version.number, publication.override_reason) == (2, "The model is down.")
    assert (publication.author, "guard" in publication.overridden[0]) == (api.member.user, True)
