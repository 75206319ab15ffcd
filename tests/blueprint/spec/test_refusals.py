"""A bad file is refused, naming the file, the line and the cause."""

import pytest

from blueprint.common.problems import InvalidFiles
from evals.spec.folder import parse_folder
from tests.support.apps import app_files

CASE = "cases:\n  - role: client\n    say: Hello\n"
ROLES = "name: Shop\nroles:\n  client: {}\n"


def problems(files):
    with pytest.raises(InvalidFiles) as raised:
        parse_folder(files)
    return [str(problem) for problem in raised.value.problems]


@pytest.mark.parametrize(
    ("written", "line", "cause"),
    [
        (CASE + "    expect:\n      - contians: x", 5, "Did you mean `contains`?"),
        (CASE + "    expcet:\n      - contains: x", 4, "Did you mean `expect`?"),
        (CASE + "    expect:\n      - calls:\n          tool: get_job\n          contains: x", 7, "It is a check"),
        (CASE + "    expect:\n      - contains: x\n        calls: get_job", 5, "two checks"),
        (CASE + "    expect:\n      - contains:", 5, "needs a value"),
        (CASE + "    expect:\n      - contains: ' '", 5, "cannot be blank"),
        (CASE + "    expect:\n      - printing", 5, "A check is a name and a value"),
        (CASE + "    expect:\n      - matches: '('", 5, "not a valid regular expression"),
        (CASE + "    expect:\n      - calls: get_jbo", 5, "Did you mean `get_job`?"),
        (CASE + "    expect:\n      - not_sends: job_shiped", 5, "Did you mean `job_shipped`?"),
        (CASE + "    expect:\n      - not_calls: {tool: get_job, args: {idd: 1}}", 5, "no argument `idd`"),
        (CASE + "    expect:\n      - not_calls: {tool: get_job, times: 1}", 5, "takes no `times`"),
        (CASE + "    expect:\n      - calls: {tool: get_job, args: {id: {$contain: x}}}", 5, "`$contains`?"),
        (CASE + "    expect:\n      - query: {sql: select 1}", 5, "`equals` is missing"),
        (CASE + "    expect:\n      - query: {sql: 'select :id', equals: 1}", 5, "`:id`"),
        (CASE + "    expect:\n      - not_sends: {args: {jbo: 1}}", 5, "Did you mean `job`?"),
        (CASE + "    expect:\n      - not_sends: {kind: invite, args: {to: x}}", 5, "no argument `to`"),
        (CASE + "    expect:\n      - not_sends: {name: job_shipped, args: {email: x}}", 5, "no argument `email`"),
        (CASE + "    expect:\n      - not_sends: {name: job_shipped, args: {id: 1}}", 5, "no argument `id`"),
        (CASE + "    expect:\n      - grounded: false", 5, "checks nothing"),
        (CASE + "    expect:\n      - ends_like: [{tool: ship}]", 5, "no tool `ship`"),
        (CASE + "    expect:\n      - ends_like: [{tool: add_job, arg: {}}]", 5, "Did you mean `args`?"),
        (CASE + "    expect:\n      - score: {criteria: Kind, at_least: 6}", 5, "less than or equal to 5"),
        (CASE + "    goal: Order ink\n    intent: x", 2, "only one of them"),
        (CASE, 2, "could never fail"),
        (CASE + "    say: Again\n    expect: [{contains: x}]", 4, "given twice"),
        (CASE + "\texpect: []", 4, "found a tab"),
        (CASE.replace("Hello", "Note: hello") + "    expect: [{contains: x}]", 3, "in quotes"),
        (CASE.replace("Hello", '"Hello') + "    expect: [{contains: x}]", 3, "quoted scalar"),
        (CASE.replace("Hello", "{{ name }}") + "    expect: [{contains: x}]", 3, "needs quotes"),
        (CASE.replace("client", "clinet") + "    expect: [{contains: x}]", 2, "Did you mean `client`?"),
        ("cases: []", 1, "no cases"),
        ("", 1, "empty"),
        ("version: 2\n" + CASE + "    expect: [{contains: x}]", 1, "reads `version: 1`"),
        ("now: March\n" + CASE + "    expect: [{contains: x}]", 1, "2027-03-01 09:00"),
        ("repeat: 0\n" + CASE + "    expect: [{contains: x}]", 1, "greater than or equal to 1"),
        ("cases:\n" + "  - {name: A, role: client, say: x, expect: [{contains: x}]}\n" * 2, 3, "also named `A`"),
    ],
)
def test_a_bad_set(written, line, cause):
    (problem,) = problems(app_files(sets={"bad": written}))
    assert problem.startswith(f"evals/bad.yaml:{line}: ")
    assert cause in problem


@pytest.mark.parametrize(
    ("written", "line", "cause"),
    [
        ("name: Shop", 1, "`roles` is missing"),
        (ROLES + "timezone: Lisbon", 4, "not a time zone"),
        (ROLES + "tools:\n  a: {sql: x}\n  a: {sql: y}", 6, "given twice"),
        (ROLES + "tools:\n  a: {}", 5, "`sql` or `python`"),
        (ROLES + "tools:\n  a b: {sql: x}", 5, "cannot call a tool named"),
        (ROLES + "tools:\n  a:\n    sql: x\n    rolse: [client]", 7, "Did you mean `roles`?"),
        (ROLES + "tools:\n  a:\n    sql: x\n    roles: [boss]", 7, "no role `boss`"),
        (ROLES + "tools:\n  a:\n    sql: select :id", 6, "`:id`"),
        (ROLES + "tools:\n  a:\n    python: 'return ('", 6, "Line 1 of the Python"),
        (ROLES + "tools:\n  a:\n    sql: x\n    parameters: {id: int}", 7, "not a parameter type"),
        (ROLES + "tools:\n  a:\n    sql: x\n    parameters: {id: {type: integer, defualt: 1}}", 7, "`default`?"),
        (ROLES + "tools:\n  a:\n    sql: x\n    parameters: {now: string}", 7, "cannot be named `now`"),
        (ROLES + "notifications:\n  a: {subject: '{{ x|upper }}'}", 5, "only fill in values"),
    ],
)
def test_a_bad_app(written, line, cause):
    (problem,) = problems({"app.yaml": written})
    assert problem.startswith(f"app.yaml:{line}: ")
    assert cause in problem


def test_the_problems_of_every_file_are_reported_at_once():
    found = problems({"app.yaml": ROLES + "nmae: x\ntols: {}", "evals/a.yaml": "csaes: []"})
    assert [problem.split(": ")[0] for problem in found] == ["app.yaml:4", "app.yaml:5", "evals/a.yaml:1"]


def test_aliases_that_multiply_are_refused():
    levels = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]" for n in range(1, 12)]
    assert "at most 1,000,000 values" in problems({"app.yaml": "\n".join(["a0: &a0 [x]", *levels])})[0]


@pytest.mark.parametrize(
    ("forbidden", "warned"),
    [
        ("{kind: notification, name: hooked}", []),
        ("{kind: hook_notify, name: job_shipped}", ["Only tools send `job_shipped`, so its kind is `notification`."]),
        ("{kind: hook_notify, name: hooked, args: {to: x, unpacked: 1}}", []),
        ("{kind: notification}", []),
        ("{kind: invite, args: {to: eve@example.com}}", []),
        ("{name: job_changed, args: {job: 1}}", []),
    ],
)
def test_a_send_of_the_wrong_kind_is_warned_of(forbidden, warned):
    hooks = {"tell": {"table": "jobs", "after": ["insert"], "python": "notify('hooked', **new)"}}
    sets = {"a": f"{CASE}    expect: [{{not_sends: {forbidden}}}]"}
    files = app_files(sets=sets, hooks=hooks, notifications={"hooked": {"subject": "New", "body": "New"}})
    assert [warning.message for warning in parse_folder(files).warnings] == warned


@pytest.mark.parametrize(
    ("code", "forbidden"),
    [
        ("send = notify\nsend('job_shipped', to='a@example.com', price=1)", "{name: job_shipped, args: {price: 1}}"),
        ("(notify if old else signal)('job_shipped', to='a@example.com')", "{kind: hook_notify, name: job_shipped}"),
        ("signal(new['status'])", "{name: client, args: {email: a@example.com}}"),
        ("pass", "{args: {role: client}}"),
    ],
)
def test_a_send_that_no_plain_call_makes_may_be_forbidden(code, forbidden):
    hooks = {"tell": {"table": "jobs", "after": ["insert"], "python": code}}
    tools = {"ship": {"python": "notify('job_shipped', to='a@example.com', job=1)"}}
    sets = {"a": f"{CASE}    expect: [{{not_sends: {forbidden}}}]"}
    files = app_files(sets=sets, hooks=hooks, tools=tools)
    assert not parse_folder(files).warnings


@pytest.mark.parametrize(("value", "warnings"), [("opne", 1), ("open", 0), ("'2'", 0), ("{$contains: op}", 0)])
def test_a_value_outside_its_enum_is_warned_of(value, warnings):
    tools = {"find": {"parameters": {"state": {"enum": ["open", 2]}}, "sql": "select :state"}}
    sets = {"a": CASE + "    expect: [{not_calls: {tool: find, args: {state: " + value + "}}}]"}
    found = parse_folder(app_files(sets=sets, tools=tools)).warnings
    assert ["Did you mean `open`?" in warning.message for warning in found] == [True] * warnings
