"""What the first release stored opens whole, and its live apps get their policies."""

import json
import tarfile
from pathlib import Path

import pytest

from evals.spec.folder import load_folder
from tests.support.command_line import run_executable
from tests.support.scripted_model import call, echo
from tests.support.site import Api, Session
from tests.support.up import running_site

STORED = Path(__file__).with_name("format_1")


def assert_holds(now, then, path=""):
    """Later releases may add fields."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_holds(now[key], value, f"{path}.{key}")
    elif isinstance(then, list):
        for position, (item, was) in enumerate(zip(now, then, strict=True)):
            assert_holds(item, was, f"{path}[{position}]")
    else:
        assert now == then, path


def unpack_state(home):
    with tarfile.open(STORED / "state.tar.xz") as archive:
        archive.extractall(home, filter="tar")


def restore_backup(home):
    done = run_executable("restore", STORED / "site.backup", environment={"GREENROOM_HOME": str(home)})
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("fill", [unpack_state, restore_backup])
def test_a_stored_site_opens_whole_and_its_users_keep_their_own_rows(fill, model, tmp_path):
    stored = json.loads((STORED / "answers.json").read_text())
    for tool in ("my_notes", "who", "fees"):
        model.on(tool, call(tool), echo)
    fill(tmp_path / "home")
    with running_site(tmp_path, model.environment) as site:
        api = Api(site, stored["token"])
        for route, answer in stored["answers"].items():
            assert_holds(api.get(route), answer, route)

        def called(tool, role, name):
            body = {"role": role, "email": f"{name}@example.com", "say": tool}
            (made,) = api.answered(api.request("POST", "/apps/club/previews", json=body).json())["tool_calls"]
            return made["result"] or made["error"]

        assert called("my_notes", "member", "omar") == [{"body": "the bell"}]
        assert called("fees", "member", "omar") == "permission denied for table fees."
        known = {name: called("who", "guest", name) for name in ("ivo", "pending", "stranger")}
        assert known == {"ivo": [True, 10], "pending": [True, 10], "stranger": [False, 10]}

        builder = Session()
        builder.get(run_executable("link", "builder@example.com", environment=site.environment).stdout.strip())
        assert "<code>news</code> gets no rows" in builder.get(f"{site.url}/w/builder/club/evals/runs/1/").text


def test_a_stored_folder_keeps_its_digests_and_a_stored_result_its_verdicts(greenroom, tmp_path):
    (run,) = json.loads((STORED / "result.json").read_text())["runs"]
    folder = load_folder(STORED / "club")
    assert (folder.blueprint.digest, folder.sets["notes"].digest) == (run["blueprint_digest"], run["set_digest"])
    done = greenroom("rescore", STORED / "result.json", STORED / "club", "--json", tmp_path / "again.json")
    (again,) = json.loads((tmp_path / "again.json").read_text())["runs"]
    assert (done.returncode, [case["status"] for case in again["cases"]]) == (1, ["passed", "failed"])
    assert_holds(again["cases"][0]["trials"][0]["tool_calls"], run["cases"][0]["trials"][0]["tool_calls"])
