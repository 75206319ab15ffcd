import pytest

from blueprint.runtime import limits
from blueprint.runtime.errors import Fault, Refusal
from tests.support.apps import DANA, python


def test_it_is_a_function_body(try_tool, capfd):
    body = '''
        total = 0
        def add(n):
            nonlocal total
            total += n
        add(id)
        print("not for our stdout")
        run = sql
        return [total, """a
        b""", run("select 1.50 as price")[0]["price"] * 2]
    '''
    assert try_tool(python(body, id="integer"), {"id": 2.0}).result == [2, "a\nb", 3.0]
    assert try_tool("sql('select 1')").result is None
    assert capfd.readouterr().out == ""


def test_outbound_calls_are_returned_as_values(try_tool):
    outcome = try_tool("""
        notify("job_shipped", to=["a@example.com", "b@example.com"], job=7, name="kept")
        notify("job_shipped", to=[], job=8)
        signal("job_changed", at=now.date().replace(year=2027, month=3, day=1))
        invite("new@example.com", "client")
    """)
    assert [(call.kind, call.name, call.args) for call in outcome.outbound] == [
        ("notification", "job_shipped", {"to": ["a@example.com", "b@example.com"], "job": 7, "name": "kept"}),
        ("signal", "job_changed", {"at": "2027-03-01"}),
        ("invite", "client", {"email": "new@example.com", "role": "client"}),
    ]
    assert outcome.outbound[0].subject == "Job 7 has shipped"


@pytest.mark.parametrize(
    ("line", "kind", "words"),
    [
        ("raise ValueError('Not yours.')", Refusal, "Not yours."),
        ("sql('insert into jobs (id) values (1042)')", Refusal, "duplicate key"),
        ("invite('not an address', 'client')", Refusal, "not an email address"),
        ("{}['missing']", Fault, "KeyError"),
        ("sql('select :x')", Fault, "given no such value"),
        ("notify('nope', to='a@example.com')", Fault, "declares no notification `nope`"),
        ("notify('job_shipped', to='a@example.com')", Fault, "needs the value `job`"),
        ("notify('job_shipped', to=None, job=1)", Fault, "not an email address"),
        ("notify('job_shipped')", Fault, "notify() was called wrongly"),
        ("signal('nope')", Fault, "declares no signal"),
        ("invite('a@example.com', 'boss')", Fault, "declares no role"),
        ("secret('sms_key')", Fault, "GREENROOM_SECRET_SMS_KEY"),
        ("web_search('paper')", Fault, "GREENROOM_SEARCH_URL"),
        ("open('app.yaml').read()", Fault, "Error"),
        ("import subprocess", Fault, "subprocess"),
        ("'x' * 10**10", Fault, "MemoryError"),
        ("return [['x' * 1000] * 1000] * 1000", Fault, "over the limit"),
    ],
)
def test_a_call_that_fails_drops_its_writes_and_its_outbound_calls(shared_app, line, kind, words):
    app = shared_app(
        tools={
            "it": python(
                f"sql('delete from jobs')\nsql('insert into jobs (id) values (1042)')\nsignal('job_changed')\n{line}"
            )
        }
    )
    outcome = app.call_tool("it", {}, DANA)
    assert (type(outcome.error), outcome.outbound, outcome.events) == (kind, [], [])
    assert words in outcome.error.message
    assert app.read("select status from jobs", DANA) == [{"status": "printing"}]


def test_code_can_catch_a_refusal_and_carry_on(run_tool):
    outcome = run_tool("""
        try:
            sql("insert into jobs (id) values (1); insert into jobs (id) values (1042)")
        except ValueError:
            sql("insert into jobs (id) values (2)")
        return sql("select id from jobs order by id")
    """)
    assert outcome.result == [{"id": 2}, {"id": 1042}]
    assert len(outcome.events) == 1


def test_code_cannot_swallow_a_fault(try_tool):
    error = try_tool("try:\n  sql('select nope')\nexcept BaseException:\n  return 'fine'").error
    assert (type(error), error.line) == (Fault, 2)


@pytest.mark.parametrize("body", ["while True: pass", "import time\ntime.sleep(600)", "while True: sql('select 1')"])
def test_code_that_never_ends_is_stopped_and_the_next_call_works(shared_app, monkeypatch, body):
    app = shared_app(tools={"it": python(body), "next": python("return len(sql('select 1'))")})
    with monkeypatch.context() as patch:
        patch.setattr(limits, "TOOL_SECONDS", 0.3)
        assert isinstance(app.call_tool("it", {}, DANA).error, Fault)
    assert app.call_tool("next", {}, DANA).result == 1
