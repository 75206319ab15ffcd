"""A hosted app's template comes with its version, and goes with the app."""

from blueprint.runtime.postgres.connecting import connect
from blueprint.runtime.schema.templates import _prefix_of
from blueprint.store.databases import key_of
from tests.support.apps import app_files, case
from tests.support.command_line import eventually

TABLES = "".join(f"create table t{number} (id int);" for number in range(25))


def test_a_version_gets_a_template_that_runs_copy_and_deleting_the_app_drops(api, postgres):

    def ask(query, *values):
        with connect(postgres) as server:
            return [value for (value,) in server.execute(query, values)]

    # A copy keeps its tables' oids, which the server gave out before it made the copy.
    is_a_copy = "select 'jobs'::regclass::oid < oid from pg_database where datname = current_database()"
    api.push(app_files(TABLES, sets={"a": {"cases": [case("Hi", {"query": {"sql": is_a_copy, "equals": True}})]}}))
    prefix = _prefix_of(key_of(api.app))
    eventually(lambda: ask("select datname from pg_database where datname ^@ %s", prefix))
    assert api.run("shop", "a")["status"] == "passed"
    api.session().submit(api.page_url("versions/delete-app/"), slug="shop")
    eventually(lambda: not ask("select rolname from pg_roles where rolname ^@ %s", prefix))
