from tests.support.apps import case
from tests.support.command_line import remote

SET = "# Why this matters.\r\ncases:\r\n  - {role: client, say: Olá, expect: [{contains: 1.10}]}  # as typed\r\n"


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_push_then_pull_loses_nothing(api, app_folder, tmp_path):
    folder = app_folder(sets={"Ação 1": SET})
    (folder / "migrations" / "lock.toml").write_text("provider = 'postgresql'")
    pushed = remote(api, "push", folder)
    assert (pushed.returncode, pushed.stdout.splitlines()[-1]) == (0, "shop")
    assert remote(api, "pull", "shop", tmp_path / "pulled").returncode == 0
    assert contents(tmp_path / "pulled") == contents(folder)
    assert api.run("shop", "Ação 1")["status"] == "failed"


def test_pull_does_not_overwrite_local_work_unless_forced(api, app_folder):
    folder = app_folder(sets={"a": SET})
    remote(api, "push", folder)
    pushed = contents(folder)
    (folder / "migrations" / "3_mine.sql").write_text("select 1")
    refused = remote(api, "pull", "shop", folder)
    assert (refused.returncode, "3_mine.sql" in refused.stderr) == (2, True)
    remote(api, "pull", "shop", folder, "--force")
    assert contents(folder) == pushed


def test_a_set_missing_from_the_folder_is_kept_unless_pruned(api, app_folder):
    folder = app_folder(sets={"a": SET, "b": {"cases": [case("Hi", {"contains": "x"})]}})
    remote(api, "push", folder)
    api.run("shop", "b")
    (folder / "evals" / "b.yaml").unlink()
    assert "`b` is not in the folder, and was kept" in remote(api, "push", folder).stdout
    assert api.get("/apps/shop/evals")["count"] == 2
    remote(api, "push", folder, "--prune")
    assert (api.get("/apps/shop/evals")["count"], api.get("/apps")["items"][0]["version"]) == (1, 3)


def test_a_wrong_token_or_app_exits_2(api, tmp_path):
    assert remote(api, "pull", "nope", tmp_path).returncode == 2
    api.token = "wrong"
    assert "does not know this token" in remote(api, "pull", "shop", tmp_path).stderr
