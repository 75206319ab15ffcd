"""Tools that are written from a table's columns."""

import pytest

from blueprint.runtime.app import Caller
from blueprint.runtime.schema.catalog import read_catalog
from blueprint.runtime.tools.table_tools import TableTools
from tests.support.apps import DANA

TABLES = """
create schema crm;
create table crm."OrderEntries" (
    id uuid primary key default gen_random_uuid(), client_id integer references clients,
    "Preço total" numeric(8, 2) not null,
    "order" varchar(5) default 'a:b', status job_status not null default 'received', now boolean not null default true,
    tags text[] default '{}', sizes integer[], extra jsonb, raw json, due date,
    "createdAt" timestamptz not null default now(),
    weight real, twice numeric generated always as ("Preço total" * 2) stored,
    password_hash text, photo bytea, search text
);
create table notes (owner_email text, number integer, body text not null, primary key (owner_email, number));
create table log (line text);
"""


@pytest.fixture
def with_tools(shared_app, start_app):
    def start(table, owner=None):
        with shared_app(TABLES).reading() as connection:
            offers = TableTools(read_catalog(connection).tables[table], owner).offers(taken={"list_log"})
        return start_app(TABLES, tools={offer.name: offer.tool for offer in offers}), [offer.name for offer in offers]

    return start


def result(app, tool, caller=DANA, **args):
    outcome = app.call_tool(tool, args, caller)
    assert outcome.error is None, outcome.error
    return outcome.result


def test_the_four_tools_work_on_an_awkward_table(with_tools):
    app, (get, listing, create, update) = with_tools("crm.OrderEntries")
    assert (get, listing) == ("get_crm_order_entry", "list_crm_order_entries")
    (plain,) = result(app, create, preco_total=9.5)
    assert (plain["order"], plain["status"], plain["now"], plain["tags"], plain["twice"]) == (
        "a:b",
        "received",
        True,
        [],
        19,
    )
    assert not {"password_hash", "photo"} & plain.keys()

    values = {"tags": ["a,b"], "sizes": [1], "extra": {"n": 1}, "raw": {"m": []}, "due": "2027-01-02", "weight": 1.5}
    (full,) = result(app, create, preco_total=1, client_id=1, status="shipped", now_2=False, search="50% off", **values)
    assert full | values == full
    assert result(app, update, id=full["id"], order="x", tags=[]) == [full | {"order": "x", "tags": []}]
    assert result(app, get, id=plain["id"]) == [plain]
    for filters in ({"status": "shipped"}, {"now_2": False}, {"client_id": 1}, {"search": "% OFF"}):
        assert [row["id"] for row in result(app, listing, **filters)] == [full["id"]]
    assert (len(result(app, listing)), len(result(app, listing, skip=1))) == (2, 1)
    wrong = ({}, {"preco_total": "9"}, {"preco_total": 1, "status": "lost"}, {"preco_total": 1, "order": "too long"})
    assert [app.call_tool(create, args, DANA).error.reason for args in wrong] == [
        "missing_kwarg",
        "kwarg_type",
        "variant",
        "kwarg_type",
    ]


def test_tools_for_a_users_own_rows_reach_nobody_elses(with_tools):
    app, _ = with_tools("notes", "owner_email")
    omar = Caller("client", "omar@example.com")
    assert result(app, "create_note", number=1, body="Mine")[0]["owner_email"] == "dana@example.com"
    assert [result(app, "get_note", omar, number=1), result(app, "list_notes", omar)] == [[], []]
    assert result(app, "update_note", omar, number=1, body="His") == []
    assert result(app, "get_note", number=1)[0]["body"] == "Mine"


def test_a_table_with_no_key_can_only_be_listed_and_added_to(with_tools):
    app, names = with_tools("log")
    assert names == ["list_log_2", "create_log"]
    assert result(app, "create_log", line="a") == result(app, "list_log_2") == [{"line": "a"}]
