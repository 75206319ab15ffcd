from blueprint.runtime.changes.net_effect import Change
from blueprint.runtime.changes.vocabulary import with_written_values

STATUSES = {"received", "printing", "shipped"}


def test_declared_values_need_no_rows(start_app):
    sql = """
    create domain stage as job_status;
    create domain finish as text check (value in ('matte', 'gloss'));
    create table t (
        a job_status[], b stage, c stage[], d finish, e varchar(9) check (e in ('it''s', 'x, y')),
        "F %" text check ("F %" = 'one' or "F %" = 'two'), g text[] check (g <@ array['red', 'blue']),
        h text check (h <> 'banned'), i text check (i = any('{up,"way down"}')), check (h is null or e = 'x, y')
    );
    """
    found = start_app(sql).vocabulary()
    assert {key[2:]: values for key, values in found.items() if key.startswith("t.")} == {
        **dict.fromkeys("abc", STATUSES),
        "d": {"matte", "gloss"},
        "e": {"it's", "x, y"},
        "F %": {"one", "two"},
        "g": {"red", "blue"},
        "i": {"up", "way down"},
    }


def test_text_columns_count_when_their_values_are_short_and_few(start_app):
    sql = """
    create table t as select case when n = 4000 then 'lost' else 'kept' end as fate, 'name ' || n as name,
        repeat('long ', 20) as story, array['a tag'] as tags from generate_series(1, 5000) n;
    """
    found = start_app(sql).vocabulary()
    assert {key: found[key] for key in found if key[:2] == "t."} == {"t.fate": {"kept", "lost"}, "t.tags": {"a tag"}}


def test_written_values_are_added():
    row = {"id": 1, "status": "lost", "note": "rush", "at": "2026-03-02T10:00:00"}
    grown = with_written_values({"jobs.status": frozenset(STATUSES)}, [Change(table="jobs", op="insert", new=row)])
    assert grown == {"jobs.status": STATUSES | {"lost"}, "jobs.note": {"rush"}}
