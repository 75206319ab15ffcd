"""One pass shows every problem, and none that only follows from another."""

import random

import pytest

from blueprint.common.problems import InvalidFiles
from blueprint.spec.folder import EXAMPLE_FOLDER, read_folder
from evals.spec.folder import parse_folder

APP = """\
name: Shop
roles:
  client: {}
tools:
  get_job:
    parameters: {id: integer}
    sql: select :id
"""
SET = "cases:\n  - role: client\n    say: Hi\n    expect: [{calls: get_job}]\n"


def problems(app, eval_set):
    with pytest.raises(InvalidFiles) as raised:
        parse_folder({"app.yaml": app, "evals/a.yaml": eval_set})
    return raised.value.problems


def test_shape_and_reference_mistakes_of_both_files_come_together():
    app = APP + "    roles: [clinet]\n    descripton: x\n  other:\n    parameters: {id: int}\nname: Again\n"
    eval_set = (
        "repeat: often\n"
        "cases:\n"
        "  - role: boss\n"
        "    say: [Note]\n"
        "    expect:\n"
        "      - contians: x\n"
        "      - calls: get_jbo\n"
        "  - role: client\n"
        "    say: Hi\n"
        "  - role: client\n"
        "    now: March\n"
        "    intent: x\n"
    )
    expected = [
        ("app.yaml:8", "`client`?"),
        ("app.yaml:9", "`description`?"),
        ("app.yaml:10", "needs `sql` or `python`"),
        ("app.yaml:11", "not a parameter type"),
        ("app.yaml:12", "given twice"),
        ("evals/a.yaml:1", "whole number"),
        ("evals/a.yaml:3", "no role `boss`"),
        ("evals/a.yaml:4", "in quotes"),
        ("evals/a.yaml:6", "`contains`?"),
        ("evals/a.yaml:7", "`get_job`?"),
        ("evals/a.yaml:8", "could never fail"),
        ("evals/a.yaml:10", "needs `say`"),
        ("evals/a.yaml:11", "not a date"),
    ]
    found = problems(app, eval_set)
    assert [f"{problem.file}:{problem.line}" for problem in found] == [place for place, _ in expected]
    assert all(cause in problem.message for problem, (_, cause) in zip(found, expected, strict=True))


def test_a_syntax_mistake_stops_only_its_own_file():
    found = problems(APP + "nmae: x\n", SET.replace("Hi", "Note: this") + "repeat: often\n")
    assert [f"{problem.file}:{problem.line}" for problem in found] == ["app.yaml:8", "evals/a.yaml:3"]


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ("tools", "tols"),
        ("parameters", "paramters"),
        ("parameters", "inputs"),
        ("{id: integer}", "[id]"),
        ("  client: {}", "  - client"),
        ("  client: {}", "  client: yes"),
        ("tools:\n  get_job", "get_job"),
        ("tools", "actions"),
        ("sql", "sqll"),
    ],
)
def test_one_mistake_is_one_problem(clean, typed):
    assert len(problems(APP.replace(clean, typed), SET)) == 1


def test_a_flood_is_cut_short():
    found = problems(APP, "cases:\n" + "".join(f"- {{role: boss, say: {n}, intent: x}}\n" for n in range(80)))
    assert len(found) == 51
    assert str(found[-1]) == "evals/a.yaml:52: From here on: 30 more problems."


def damaged(text, chance):
    lines = text.split("\n")
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(lines))
        line, cut = lines[at], chance.randint(0, len(lines[at]))
        value = chance.choice(["", "[]", "{}", "[a]", "{a: b}", "[[a]]", "[{}]", "x", "null", "' '"])
        mark = chance.choice("\t\u00a0\u2028:#'\"{[*&!|>-\\")
        edits = ["", line[2:], "  " + line, f"{line.partition(':')[0]}: {value}", line[:cut] + mark + line[cut:]]
        lines[at] = chance.choice([*edits, line[:cut] + line[cut + 1 :]])
    return "\n".join(lines)


def test_a_damaged_file_is_read_or_refused_by_line():
    example, chance = read_folder(EXAMPLE_FOLDER, ("evals",)), random.Random(1)
    names = [name for name in example if name.endswith(".yaml")]
    lines = []
    for _ in range(60):
        name = chance.choice(names)
        try:
            parse_folder(example | {name: damaged(example[name], chance)})
        except InvalidFiles as invalid:
            lines += [problem.line for problem in invalid.problems]
    assert lines
    assert None not in lines
