from blueprint.runtime.errors import Fault, Refusal
from tests.support.apps import DANA


def hook(python, after="insert", table="jobs"):
    return {"table": table, "after": [after], "python": python}


def test_a_hook_sees_each_row_and_its_notify_is_a_hook_notify(run_tool):
    told = hook(
        "notify('job_shipped', to=me['email'], job=new['id'], was=old['status'], year=new['due'].year)", "update"
    )
    due = "alter table jobs add due date default '2027-03-01'; insert into jobs (id) values (7)"
    outcome = run_tool(
        {"sql": "update jobs set status = 'shipped'"}, sql=due, hooks={"told": told, "no": hook("1 / 0")}
    )
    assert [(call.kind, call.args["job"], call.args["was"], call.args["year"]) for call in outcome.outbound] == [
        ("hook_notify", 1042, "printing", 2027),
        ("hook_notify", 7, "received", 2027),
    ]


def test_a_hook_has_run_before_the_next_statement(run_tool):
    stamp = hook("sql(\"update jobs set note = 'stamped' where id = :id\", id=new['id'])")
    body = "sql('insert into jobs (id) values (1)')\nreturn sql('select note from jobs where id = 1')"
    assert run_tool(body, hooks={"stamp": stamp}).result == [{"note": "stamped"}]


def test_hooks_fire_hooks_eight_deep_and_no_deeper(start_app):
    countdown = hook("if new['id'] > 1:\n  sql('insert into jobs (id) values (:id)', id=new['id'] - 1)")
    add = {"parameters": {"id": "integer"}, "python": "sql('insert into jobs (id) values (:id)', id=id)"}
    app = start_app(hooks={"countdown": countdown}, tools={"add": add})
    too_deep = app.call_tool("add", {"id": 9}, DANA).error
    assert (type(too_deep), "more than 8 deep" in too_deep.message) == (Fault, True)
    assert len(app.call_tool("add", {"id": 8}, DANA).events) == 8


def test_a_hook_that_refuses_undoes_the_whole_call(shared_app):
    app = shared_app(hooks={"a": hook("signal('job_changed')"), "b": hook("raise ValueError('We are full.')")})
    outcome = app.call_tool("add_job", {}, DANA)
    assert (type(outcome.error), outcome.error.message, outcome.outbound) == (Refusal, "We are full.", [])
    assert app.read("select count(*) from jobs", DANA) == [{"count": 1}]


def test_a_fault_names_the_hook(try_tool):
    error = try_tool("sql('delete from jobs')", hooks={"tidy": hook("x = 1\nnew['id']", "delete")}).error
    assert error.message.startswith("In the hook `tidy`, line 2: TypeError")


def test_a_cascade_fires_the_hook_of_the_other_table(run_tool):
    lines = "create table lines (job int references jobs on delete cascade); insert into lines values (1042)"
    gone = hook("signal('job_changed', job=old['job'])", "delete", "lines")
    assert run_tool({"sql": "delete from jobs"}, sql=lines, hooks={"gone": gone}).outbound[0].args == {"job": 1042}


def test_a_hook_can_read_a_row_with_an_hstore(run_tool):
    tags = "create extension hstore; alter table jobs add tags hstore, add unset hstore"
    told = hook("signal('job_changed', new=new, read=sql('select * from jobs')[0])", "update")
    tag = {"sql": """update jobs set tags = hstore(array['a"', 'b'], array['\\', null])"""}
    (sent,) = run_tool(tag, sql=tags, hooks={"told": told}).outbound
    assert sent.args["new"] == sent.args["read"]
