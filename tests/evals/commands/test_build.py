import pytest

from blueprint.spec.folder import read_folder, write_changes, write_folder
from evals.spec.folder import load_folder
from tests.support.building import SHOP, act, answer_with
from tests.support.scripted_model import call
from tests.support.servers import Response


@pytest.fixture
def folder(tmp_path):
    write_folder(tmp_path, SHOP | {"app.yaml": "# Ours.\r\n" + SHOP["app.yaml"].replace("\n", "\r\n")})
    return tmp_path


def files_in(folder):
    return read_folder(folder, ("evals",))


def test_build_changes_the_folder_and_prints_each_refusal(greenroom, model, folder):
    before = files_in(folder)
    changes = [act("set_instructions", text="Be brief."), act("remove_eval_set", set="ship")]
    model.on("Be {{ brief }}.", answer_with(act("set_tone"), act("set_instructions")), answer_with(*changes), "Done.")
    done = greenroom("build", folder, "Be {{ brief }}.")
    assert done.returncode == 0, done.stderr
    for words in ("(unknown_action)", "(missing_kwarg)", "+  instructions: Be brief.", "check this: “ship” is deleted"):
        assert words in done.stdout
    assert load_folder(folder).blueprint.app.agent.instructions == "Be brief."
    after = files_in(folder)
    assert after.pop("app.yaml").replace("agent:\r\n  instructions: Be brief.\r\n", "") == before.pop("app.yaml")
    assert after == {name: text for name, text in before.items() if name != "evals/ship.yaml"}


@pytest.mark.parametrize(
    ("steps", "status", "words"),
    [
        ([call("set_instructions", text="Half."), call("set_tool", name="t", sql="selec"), "Done."], 1, "syntax error"),
        ([call("set_instructions", text="Half."), Response(401)], 3, "401"),
        (["Nothing needs changing."], 1, "no valid change"),
    ],
)
def test_without_a_whole_valid_change_nothing_is_written(greenroom, model, folder, leftovers, steps, status, words):
    before = files_in(folder)
    model.on("Go.", *steps)
    done = greenroom("build", folder, "Go.")
    assert (done.returncode, files_in(folder), leftovers()) == (status, before, set())
    assert words in done.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_changed_file_keeps_its_byte_order_mark_and_encoding(tmp_path, encoding):
    text = "\ufeffname: Café\r\nroles: {a: {}}\r\n"
    (tmp_path / "app.yaml").write_bytes(text.encode(encoding))
    before = files_in(tmp_path)
    write_changes(tmp_path, before, {"app.yaml": before["app.yaml"].replace("Café", "Bär")})
    assert (tmp_path / "app.yaml").read_bytes() == text.replace("Café", "Bär").encode(encoding)
