"""Whatever folder or zip Greenroom writes, it reads."""

import io
import random

import pytest

from blueprint.spec.archive import read_archive
from evals.spec.folder import parse_folder
from tests.support.apps import app_files, case, python
from tests.support.builder import Builder
from tests.support.command_line import remote, run_command
from tests.support.forms import Form, hidden_fields

FITS = {"a": {"cases": [case("Hi", {"not_sends": "any"})]}}
NEWER = "# Why.\r\nseed:\r\n  sql: select 1\r\ncases:\r\n  - {role: client, say: Hi, expect: [{not_calls: newer}]}\r\n"
DUE = "alter table jobs add due date;"


@pytest.fixture
def builder(api):
    return Builder(api)


def upload(builder, archive):
    page = builder.post("versions/upload/", files={"zip": archive})
    if "held_zip" in hidden_fields(page):
        page = builder.post("versions/upload/", hidden_fields(page))
    assert "The zip landed" in page.words, page.words
    return page


def restore(builder, number):
    page = builder.post(f"versions/{number}/restore/", {"seen": builder.app.latest.number})
    assert "was restored" in page.words, page.words


def publish(api):
    assert api.request("POST", "/apps/shop/publish").status_code == 200


def folder_of(api, slug="shop"):
    return api.get(f"/apps/{slug}/folder")["files"]


def test_a_set_that_does_not_fit_is_kept_and_marked_and_a_typo_is_still_refused(api, builder, new_account, tmp_path):
    api.push(app_files(sets=FITS))
    api.push(app_files(sets=FITS | {"b": NEWER}, tools={"newer": python("return 1")}))
    assert api.run("shop", "b")["status"] == "passed"
    restore(builder, 1)
    row = builder.get("evals/").words.partition("b 1 case")[2]
    assert ("Cannot run It does not fit v3. There is no tool newer." in row, "Passed" in row) == (True, False)

    assert "cannot run until it fits" in upload(builder, builder.get("versions/download/").content).words
    assert builder.app.eval_sets.get(slug="b").revision.source == NEWER

    elsewhere, folder = new_account(), tmp_path / "pulled"
    remote(api, "pull", "shop", folder)
    assert remote(elsewhere, "push", folder).returncode == 0
    assert folder_of(elsewhere) == folder_of(api)
    assert elsewhere.app.eval_sets.get(slug="b").revision.seed_lines == {"sql": 3}
    refused = run_command("run", folder, "b")
    assert (refused.returncode, "There is no tool `newer`" in refused.stderr) == (2, True)

    files = folder_of(api)
    for typed in (NEWER, files["evals/b.yaml"].replace("role: client", "role: clint")):
        assert api.request("POST", "/apps", json={"files": files | {"evals/b.yaml": typed}}).status_code == 422


def test_an_older_folder_lands_with_the_migrations_that_live_data_has_had(api):
    drafts = [
        {},
        {"migrations/4_due.sql": "alter table jobs add due text;"},
        {"migrations/5_first_name.sql": DUE},
        {"migrations/3_dropped.sql": "create table dropped ();"},
    ]
    final = app_files() | {"migrations/4_due.sql": DUE}
    for files in [*(app_files() | draft for draft in drafts), final]:
        api.push(files)
    publish(api)
    for draft in drafts:
        assert "`migrations/4_due.sql` stays as it is" in " ".join(api.push(app_files() | draft)["notes"])
        assert folder_of(api) == final


def test_after_any_renames_restores_and_uploads_the_apps_own_zip_gives_the_same_app(api, builder, new_account):
    checks = [{"not_calls": {"tool": "get_job", "args": {"id": 7}}}, {"not_sends": "job_shipped"}]
    sets = {
        "a": {"cases": [case("Hi", *checks)]},
        "b": {"cases": [case("Ship", {"calls": "ship_job"}, role="manager")]},
    }
    api.push(app_files(sets=sets))
    chance, session, elsewhere = random.Random(1), api.session(), new_account()
    archives = [builder.get("versions/download/").content]

    def save(path, changes):
        form = Form(session, session.get(api.page_url(f"blueprint/{path}/edit/"))).send(changes)
        assert form.was_saved, form.text

    def rename(step):
        section, path = chance.choice([("tools", ""), ("roles", ""), ("notifications", "outbound/")])
        name = chance.choice(list(getattr(builder.app.latest.blueprint.app, section)))
        save(f"{path}{section}/{name}", {"name": f"name{step}"})

    def rename_parameter(step):
        name = next(
            name for name, tool in builder.app.latest.blueprint.app.tools.items() if tool.sql and tool.parameters
        )
        save(f"tools/{name}", {"parameters.0.name": f"id{step}", "code": f"select :id{step}"})

    def add_and_publish(step):
        """A tool, a set that names it, and a migration, none of which an older version has."""
        files = folder_of(api)
        spec = parse_folder(files).blueprint.app
        files["app.yaml"] = files["app.yaml"].replace("\ntools:\n", f"\ntools:\n  tool{step}: {{sql: select 1}}\n")
        added = {"cases": [case("Hi", {"calls": f"tool{step}"}, role=next(iter(spec.roles)))]}
        files[f"evals/set{step}.yaml"] = app_files(sets={"it": added})["evals/it.yaml"]
        api.push(files | {f"migrations/{step}_more.sql": f"create table table{step} ();"})
        publish(api)

    def restore_any(step):
        restore(builder, chance.randint(1, builder.app.latest.number))

    def upload_any(step):
        upload(builder, chance.choice(archives))

    steps = [rename, rename, rename_parameter, add_and_publish, restore_any, upload_any] * 2
    chance.shuffle(steps)
    for number, step in enumerate(steps, 10):
        step(number)
        files, archive = folder_of(api), builder.get("versions/download/").content
        archives.append(archive)
        assert read_archive(io.BytesIO(archive), ("evals",)) == files
        assert "They are the same" in upload(builder, archive).words
        assert folder_of(api) == files
    elsewhere.push(files)
    assert folder_of(elsewhere) == files
