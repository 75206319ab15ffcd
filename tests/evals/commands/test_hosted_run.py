"""`greenroom run --server`, and a run's downloads."""

import json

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
