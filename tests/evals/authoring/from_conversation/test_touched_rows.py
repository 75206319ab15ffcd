from blueprint.runtime.app import Caller
from chat_agent.conversations import touched_rows
from tests.support.apps import DANA, python

SHOP = """
create table makers (id int primary key, parent int references makers);
create table parts (id smallint primary key, sku text not null, maker int references makers, stock int default 5);
create unique index on parts (lower(sku));
create table shelves (day date, place inet, state job_status, primary key (day, place, state));
create table unrelated (id int primary key);
create table scraps (note text);
create view stocked as select * from parts;
create function in_stock(code text) returns int language plpgsql as $$
begin return (select stock from stocked where lower(sku) = lower(code)); end $$;
"""
ROWS = """
insert into makers values (71, null), (72, 71), (73, null);
insert into parts values (11, 'Ab-11x', 72), (12, 'CD-x', 73), (13, 'EF-x', null);
insert into shelves values ('2027-03-01', '10.0.0.1', 'shipped'), ('2027-03-02', '10.0.0.1', 'shipped');
insert into unrelated values (1), (5), (11);
insert into scraps values ('twin'), ('twin')
"""
TOOLS = {
    "stock": {"parameters": {"code": "string", "quantity": "integer"}, "sql": "select in_stock(:code) > :quantity"},
    "shelf": python("sql('select 1 from shelves, parts')\nreturn said", said="array"),
    "run": python("return sql(statement)", statement="string"),
}


def test_keys_are_looked_for_only_where_the_tool_can_reach(talk):
    chat = talk(DANA, ROWS, sql=SHOP, tools=TOOLS)
    chat.call("stock", code="aB-11X", quantity=1)
    assert (chat.kept("parts", "id"), chat.kept("makers", "id")) == (["11"], ["71", "72"])
    assert chat.kept("clients", "email") == ["dana@example.com"]
    assert chat.kept("unrelated", "id") == []

    misfits = [99999, 10**30, "2027-02-31", "not an address", True, None, 1.5]
    chat.call("shelf", said=["Part #13 was shipped on 2027-03-01.", "10.0.0.1", *misfits])
    assert (chat.kept("shelves", "day"), chat.kept("parts", "id")) == (["2027-03-01"], ["11", "13"])
    assert chat.touched_rows.gaps == []


def test_rows_are_kept_as_the_conversation_found_them(talk):
    chat = talk(DANA, ROWS, sql=SHOP, tools=TOOLS)
    for statement in (
        "update parts set stock = 0, id = 21 where sku = 'Ab-11x'; update parts set stock = 1 where stock = 0",
        "insert into parts values (14, 'new', 73) returning id",
        "update parts set stock = 9 where id in (14, 21) returning id",
        "update parts set stock = stock where sku > 'E' and sku < 'F'",
        "truncate scraps",
    ):
        assert chat.call("run", statement=statement).error is None
    assert (chat.kept("parts", "id"), chat.kept("parts", "stock")) == (["11", "13"], ["5", "5"])
    assert chat.kept("makers", "id") == ["71", "72", "73"]
    assert chat.kept("scraps", "note") == ["twin", "twin"]


def test_a_bound_is_remembered_and_leaves_no_row_without_its_parent(talk, monkeypatch):
    many = "insert into makers select generate_series(100, 139); insert into parts select id, id, id from makers"
    chat = talk(DANA, many, sql=SHOP, tools=TOOLS)
    monkeypatch.setattr(touched_rows, "MOST_ROWS", 30)
    chat.call("shelf", said=list(range(100, 140)))
    assert 10 < len(chat.touched_rows.rows) <= 30
    assert chat.kept("parts", "maker") == chat.kept("makers", "id")
    assert chat.touched_rows.gaps == [touched_rows.TOO_MANY_ROWS]

    monkeypatch.setattr(touched_rows, "SECONDS_A_CALL", 0)
    chat.call("shelf", said=[139])
    assert touched_rows.TOO_SLOW in chat.touched_rows.gaps
    assert chat.call("get_job", id=1042).result


def test_no_secret_is_kept_and_a_turn_with_no_call_still_finds_its_user(talk, web):
    tool = python(f"""
        sql("update jobs set note = :key", key=secret("key"))
        return http("GET", "{web.url}/look", params={{"key": secret("key")}})["status"]
    """)
    environment = {"GREENROOM_SECRET_KEY": "hush hush", "GREENROOM_HTTP_ALLOW": "127.0.0.1"}
    chat = talk(Caller("client", "omar@corp.test"), "select", tools={"leak": tool}, environment=environment)
    chat.app.seed_sql("insert into clients (email) values ('omar@corp.test')", None)
    chat.touched_rows.record_user(chat.app, chat.caller)
    assert chat.kept("clients", "email") == ["omar@corp.test"]

    chat.call("leak")
    assert "hush" not in chat.touched_rows.model_dump_json()
    assert (chat.touched_rows.writes[0].new["note"], chat.touched_rows.answers[0].url[-8:]) == ("[secret]", "[secret]")


def test_the_rows_that_policies_read_are_kept_so_that_a_replay_sees_the_same(talk):
    secured = """
        create table members (team int, person uuid references auth.users);
        create table plans (id int primary key, team int);
        create function in_team(int) returns boolean language sql security definer
            as 'select exists (select from members where team = $1 and person = auth.uid())';
        alter table plans enable row level security;
        create policy of_team on plans using (in_team(team));
    """
    rows = """
        insert into auth.users (email) values ('dana@example.com'), ('lee@example.com');
        insert into members select length(email), id from auth.users;
        insert into plans values (501, 16), (502, 15)
    """
    chat = talk(DANA, rows, sql=secured, tools={"plans": {"sql": "select id from plans"}})
    chat.say("My plans?")
    assert chat.call("plans").result == [{"id": 501}]
    assert (chat.kept("members", "team"), chat.kept("auth.users", "email")) == (["16"], ["dana@example.com"])
    assert chat.review().review.replay.calls[0].differences == []
