"""A migration that adds an enum value, uses it, and then fails on the live rows."""

import pytest

from blueprint.runtime.app import Caller
from blueprint.runtime.errors import SetupError
from blueprint.runtime.live.live_data import LiveApp
from blueprint.runtime.live.migration_ledger import rewritten_history
from tests.support.migration_folders import blueprint_of

FIRST = {
    "1.sql": """create type "State" as enum ('new', 'done'); create table jobs (state "State", note text);
    insert into jobs values ('new', null);"""
}
ADD = """alter type public."State" add value 'held'; ALTER TYPE "State" ADD VALUE 'lost' BEFORE 'done';"""
USE = "update jobs set state = 'lost';"
FAIL = "alter table jobs alter note set not null;"
FAILING = f"alter table jobs rename state to was; {ADD} alter table jobs rename was to state; {USE} {FAIL}"


def read(app, sql):
    return next(iter(app.read(sql, Caller("client", None))[0].values()))


@pytest.mark.parametrize(
    "mended",
    [
        {"3.sql": FAILING.removesuffix(FAIL)},
        {"3.sql": f"update jobs set note = ''; {ADD} {USE} {FAIL}"},
        {"3.sql": ADD, "4.sql": USE},
        {"2.sql": "update jobs set note = ''", "3.sql": FAILING},
        {"5.sql": ADD.replace("VALUE", "VALUE IF NOT EXISTS") + USE},
    ],
    ids=["the rest", "the whole file", "a later file", "an earlier file", "another file in its place"],
)
def test_only_the_value_stays_and_any_mend_publishes(load, mended):
    published = load(FIRST, LiveApp)
    with pytest.raises(SetupError, match="contains null values"):
        load(FIRST | {"3.sql": FAILING}, LiveApp, after=published)
    assert read(published, "select state from jobs") == "new"
    assert list(rewritten_history(published.applied_migrations(), blueprint_of(FIRST | mended).migrations)) == []

    after = load(FIRST | mended, LiveApp, after=published)
    assert read(after, "select state from jobs") == "lost"
    assert read(after, 'select enum_range(null::"State")::text') == "{new,lost,done,held}"


def test_a_value_of_a_type_that_is_made_or_renamed_on_the_way_is_added_in_its_turn(load):
    files = FIRST | {"2.sql": """alter type "State" rename value 'new' to 'open'"""}
    files["3.sql"] = """alter type "State" add value 'new'; update jobs set state = 'new';"""
    for before in (None, load(FIRST, LiveApp)):
        after = load(files, LiveApp, after=before)
        assert read(after, 'select enum_range(null::"State")::text') == "{open,done,new}"
