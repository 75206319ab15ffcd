"""A case's row changes are its net effect."""

import pytest

from blueprint.runtime.changes import net_changes

TABLES = """
create schema crm;
create table crm."Notes" (text text);
insert into crm."Notes" values ('a'), ('a');
create table events (id int primary key) partition by range (id);
create table events_low partition of events for values from (0) to (10);
"""
JOB = {"id": 1042, "status": "printing", "note": None}


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("select * from jobs for update", []),
        ("update jobs set status = status", []),
        ("insert into jobs (id) values (1); delete from jobs where id = 1", []),
        ("update jobs set note = 'x'; update jobs set note = null", []),
        ("update jobs set note = 'x'; update jobs set note = 'y'", [("jobs", "update", JOB, JOB | {"note": "y"})]),
        ("update jobs set note = 'x'; delete from jobs", [("jobs", "delete", JOB, None)]),
        (
            "delete from jobs; insert into jobs values (1042, 'printing', 'x')",
            [("jobs", "update", JOB, JOB | {"note": "x"})],
        ),
        ("truncate jobs", [("jobs", "delete", JOB, None)]),
        ("truncate events", []),
        ("insert into events values (1)", [("events", "insert", None, {"id": 1})]),
        ("""update crm."Notes" set text = 'b'""", [("crm.Notes", "update", {"text": "a"}, {"text": "b"})] * 2),
        ("create table made as select 1 as n", [("made", "create", None, None), ("made", "insert", None, {"n": 1})]),
        ("drop table clients", [("clients", "drop", None, None)]),
        ("alter table jobs drop note", [("jobs", "alter", None, None)]),
        (
            "alter table jobs disable trigger user; delete from jobs; alter table jobs enable trigger user",
            [("jobs", "alter", None, None)],
        ),
    ],
)
def test_net_effect(run_tool, sql, expected):
    outcome = run_tool({"sql": sql}, sql=TABLES)
    assert outcome.error is None
    assert [(change.table, change.op, change.old, change.new) for change in net_changes(outcome.events)] == expected


def test_a_trigger_that_rewrites_a_later_row_gives_one_change_a_row(run_tool):
    trigger = """
        insert into jobs (id) values (2000);
        create function touch() returns trigger language plpgsql as
            $$ begin update jobs set note = 'touched' where id = 2000; return null; end $$;
        create trigger touch after update of status on jobs for each row when (new.id = 1042) execute function touch();
    """
    changes = net_changes(run_tool({"sql": "update jobs set status = 'shipped'"}, sql=trigger).events)
    assert sorted((change.old["status"], change.new["status"], change.new["note"] or "") for change in changes) == [
        ("printing", "shipped", ""),
        ("received", "shipped", "touched"),
    ]
