"""Row-level security on a site: live data, pages, invites, and what builders are told."""

from tests.support.apps import app_files, case, python
from tests.support.builder import Builder
from tests.support.scripted_model import call, echo

SQL = """
create table profiles (id uuid primary key references auth.users, email text);
create function welcome() returns trigger language plpgsql security definer as $$ begin
    insert into public.profiles values (new.id, new.email); return new;
end $$;
create trigger welcome after insert on auth.users for each row execute function welcome();
create table notes (author uuid default auth.uid(), body text);
insert into notes values (gen_random_uuid(), 'of a stranger');
alter table notes enable row level security;
create policy own on notes to authenticated using (author = auth.uid());
"""
EVERY_NOTE = "select body from notes order by body"
PARTS = {
    "tools": {
        "notes": {"sql": EVERY_NOTE},
        "write": {"sql": "insert into notes (body) values ('of my own')"},
        "bring": python("invite('ivo@example.com', 'client')"),
    },
    "pages": {
        "mine": {"title": "Mine", "blocks": [{"table": EVERY_NOTE}]},
        "all": {"title": "All", "as_owner": True, "blocks": [{"table": EVERY_NOTE}]},
    },
}


def test_live_data_is_limited_and_an_invite_makes_an_account(api, model, mail):
    for tool in ("write", "notes", "bring"):
        model.on(tool, call(tool), echo)
    builder = api.session()
    api.push(app_files(tools={"bring": PARTS["tools"]["bring"]}))
    builder.submit(api.page_url("users/"), email="dana@example.com", role="client")
    api.push(app_files() | {"migrations/3_notes.sql": SQL, "app.yaml": app_files(**PARTS)["app.yaml"]})
    builder.submit(api.page_url("versions/publish/"))
    builder.submit(api.page_url("users/"), email="omar@example.com", role="client")
    builder.submit(api.page_url("users/"), email="Omar@example.com", role="manager")
    assert api.preview("bring")["tool_calls"][0]["error"] is None
    emails = api.live_rows("select email from profiles order by 1")
    assert [row["email"].partition("@")[0] for row in emails] == ["dana", "ivo", "omar"]

    api.preview("write")
    (listed,) = api.preview("notes")["tool_calls"]
    assert listed["result"] == [{"body": "of my own"}]
    assert listed["policy_notes"] == [{"table": "notes", "effect": "may_hide"}]
    mine, everything = (builder.get(api.page_url(f"try/pages/{name}/")).text for name in ("mine", "all"))
    assert ("of a stranger" in mine, "may have hidden rows" in mine) == (False, True)
    assert ("of a stranger" in everything, "may have hidden rows" in everything) == (True, False)

    later = {"migrations/3_notes.sql": SQL, "migrations/4_stop.sql": "revoke insert on notes from authenticated"}
    api.push(app_files(**PARTS) | later)
    builder.submit(api.page_url("versions/publish/"))
    (refused,) = api.preview("write")["tool_calls"]
    assert (refused["fault"], refused["error"]) == (False, "permission denied for table notes.")


def test_builders_are_told_of_a_table_with_no_policy_and_offered_a_way_out(api, model):
    model.on("Job?", call("get_job", id=1042), echo)
    files = app_files(
        "alter table jobs enable row level security", sets={"a": {"cases": [case("Job?", {"contains": "printing"})]}}
    )
    api.push(files)
    assert api.run("shop", "a")["status"] == "failed"
    builder = Builder(api)
    run = builder.get("evals/runs/1/")
    assert "jobs" in run.texts(':-soup-contains-own("no policy that lets this caller do this")')[0]

    notice = '.closed-uses li:-soup-contains("get_job")'
    assert "gets no rows from jobs" in run.text_of(notice)
    (way_out,) = run.select(f"{notice} a")
    tools = builder.get(way_out["href"]).press("Save tool", {"Sees every row": True})
    assert "sees every row" in tools.text_of('li.part:-soup-contains("get_job")')
    assert api.run("shop", "a")["status"] == "passed"

    assert len(builder.get("versions/publish/").select('p.notice:-soup-contains("gets no rows")')) == 2
    api.session().submit(api.page_url("versions/publish/"))
    assert [use.name for use in api.app.closed_uses] == ["add_job", "ship_job"]
