import pytest

from blueprint.runtime.app import Caller
from blueprint.runtime.errors import Refusal, Rejection
from blueprint.spec.folder import parse_blueprint
from chat_agent.build.tables import describe
from evals.building.part import CATALOG
from tests.support.apps import app_files
from tests.support.building import act, applied, draft_of

AWKWARD = "it's \\ 100% :odd"
NOTES = act(
    "create_table",
    table="order",
    columns=[
        {"name": "job_id", "type": "text", "references": "jobs", "on_delete": "cascade", "required": True},
        {"name": "user", "type": "text", "choices": ["a", AWKWARD], "default": AWKWARD},
        {"name": "stars", "type": "integer", "minimum": 1, "maximum": 5},
        {"name": "at", "type": "timestamp", "default": "now"},
        {"name": "extra", "type": "json", "default": 3},
    ],
    unique_together=["job_id", "user"],
)


def test_table_actions_write_one_migration_that_does_what_they_say(draft, workshop):
    built = applied(
        draft,
        NOTES,
        act("add_column", table="jobs", column={"name": "rush", "type": "boolean", "required": True, "default": False}),
        act("change_column", table="jobs", column="status", choices=["received", "printing", "shipped", "lost"]),
        act("rename_column", table="jobs", column="note", new_name="remark"),
        act("rename_table", table="clients", new_name="buyers"),
    )
    assert built.files.keys() - draft.files.keys() == {"migrations/3_create_order.sql"}
    with workshop.migrated(parse_blueprint(built.files)) as scratch:
        assert {name: list(table.columns) for name, table in scratch.tables.items()} == {
            name: list(table.columns) for name, table in built.tables.items()
        }
        scratch.running.seed_sql(
            """insert into "order" (job_id) values (1042); update jobs set status = 'lost'""", None
        )
        (row,) = scratch.running.read(
            'select id, "user", extra, at is null as undated from "order"', Caller("client", None)
        )
        assert row == {"id": 1, "user": AWKWARD, "extra": 3, "undated": False}
        with pytest.raises(Refusal, match="stars"):
            scratch.running.seed_sql('update "order" set stars = 6', None)


def test_a_step_given_again_replaces_itself_and_a_drop_undoes_it(draft):
    first, second = (act("add_column", table="jobs", column={"name": "due", "type": kind}) for kind in ("text", "date"))
    corrected = applied(draft, NOTES, first, second, NOTES)
    assert corrected == applied(draft, NOTES, second)
    undone = applied(corrected, act("drop_table", table="order"), act("drop_column", table="jobs", column="due"))
    assert undone.is_empty


def test_a_table_that_was_renamed_away_can_be_made_afresh(draft):
    make = act("create_table", table="a", columns=[{"name": "n", "type": "text"}])
    built = applied(draft, make, act("rename_table", table="a", new_name="b"), make)
    assert {"a", "b"} <= built.tables.keys()


def test_a_list_of_choices_is_replaced_and_other_checks_stay(postgres, workshop):
    sql = "create table t (size varchar(9) check (size in ('s', 'm')) check (length(size) < 3))"
    start = draft_of(postgres, app_files(sql))
    built = applied(start, act("change_column", table="t", column="size", choices=["s", "xl"]))
    with workshop.migrated(parse_blueprint(built.files)) as scratch:
        shown = describe({"t": scratch.tables["t"]})
    assert ("'xl'" in shown, "'m'" in shown, "length" in shown) == (True, False, True)


def test_an_enum_cannot_lose_a_value(draft):
    with pytest.raises(Rejection, match="Keep `printing`"):
        applied(draft, act("change_column", table="jobs", column="status", choices=["received"]))


def test_what_would_destroy_live_data_is_called_out(draft):
    built = applied(draft, act("drop_column", table="jobs", column="note"), act("drop_table", table="clients"))
    assert [callout.text for callout in CATALOG.callouts(built)] == [
        "Publishing deletes the column `jobs.note`, with every value in it.",
        "Publishing deletes the table `clients`, with every row in it.",
    ]


def test_the_migration_follows_the_style_of_the_folder(postgres):
    files = {
        "app.yaml": "name: A\nroles: {member: {}}\n",
        "migrations/00001_start.sql": "-- +goose Up\ncreate table a (id int);\n-- +goose Down\ndrop table a;\n",
    }
    built = applied(draft_of(postgres, files), act("add_column", table="a", column={"name": "b", "type": "text"}))
    assert built.files["migrations/00002_add_a_b.sql"].startswith("-- +goose Up\nalter table a add column b text;")
