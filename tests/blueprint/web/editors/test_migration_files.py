"""Other tools' folders on the site: the run page, the Data editor, and restoring a version."""

import json

from blueprint.store.versions import restored_files
from tests.support.apps import MIGRATION, app_files, case
from tests.support.builder import Builder


def folder(migrations, **parts):
    files = {name: text for name, text in app_files(**parts).items() if not name.startswith("migrations/")}
    return files | {f"migrations/{name}": text for name, text in migrations.items()}


def test_a_goose_folders_skips_are_on_the_run_and_its_files_keep_their_shape(api):
    first = f"-- +goose Up\ncreate role reader;{MIGRATION}-- +goose Down\ndrop table jobs;"
    builder = Builder(api, folder({"00001_shop.sql": first}, sets={"a": {"cases": [case("Hi", {"not_sends": "any"})]}}))
    run = api.run("shop", "a")
    assert [note.rpartition(" ")[2] for note in run["notes"]] == [
        "(migrations/00001_shop.sql:9)",
        "(migrations/00001_shop.sql:2)",
    ]
    assert "Skipped making and changing roles" in builder.open("evals/runs/1/").text
    assert "drop table jobs" in builder.edit("data/migrations/00001_shop.sql/edit").text

    builder.edit("data/migrations/new").send(name="Notes", sql="create table notes ();")
    assert builder.files["migrations/00002_notes.sql"] == "-- +goose Up\ncreate table notes ();\n\n-- +goose Down\n"


def test_drizzles_journal_follows_the_editor_and_a_restore(api):
    journal = json.dumps({"dialect": "postgresql", "entries": [{"idx": 0, "when": 1, "tag": "0000_shop"}]})
    builder = Builder(api, folder({"0000_shop.sql": MIGRATION, "meta/_journal.json": journal}))
    builder.edit("data/migrations/new").send(name="Notes", sql="create table notes ();")
    assert api.request("POST", "/apps/shop/publish").status_code == 200

    restored = restored_files(builder.app.versions.get(number=1))
    entries = json.loads(restored["migrations/meta/_journal.json"])["entries"]
    assert [(entry["idx"], entry["tag"]) for entry in entries] == [(0, "0000_shop"), (1, "0001_notes")]


def test_a_down_file_is_never_left_to_run_by_itself(api):
    builder = Builder(api, app_files())
    api.push(
        app_files() | {"migrations/3_x.sql": "select 1", "migrations/3_x_down.sql": "drop table jobs"}, slug="shop"
    )
    assert "would start to run" in builder.edit("data/migrations/3_x.sql/edit").send(name="4_y.sql").errors["name"]
    builder.edit("data/migrations/3_x.sql/delete").send()
    assert not [name for name in builder.files if name.startswith("migrations/3")]
