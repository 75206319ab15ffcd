"""Whatever changes a set, its file keeps its comments, its layout and its untouched values as typed."""

import difflib
import random
import re

import pytest

from evals.spec.models import SetSpec
from evals.spec.set_file import SetFile

BLOCK = """\
# top
name: Ours  # name
repeat: 2  # twice
http:
  - {url: "https://a.example/", json: {rate: 1.10, half: .5}}  # canned
seed:
  rows:
    parts:
      - {code: 007, price: .5}  # first part
      - {price: 1.10, code: "8"}
cases:
  # about one
  - say: One  # said
    role: client
    expect:
      # about its check
      - query: {sql: select 1, equals: .5}  # half
      - ends_like:
          - tool: add_job  # adds
            args: {price: 1.10}
      # - contains: later

  # about two
  - role: client
    turns:
      - say: |  # long
          Two
          # no comment
      - say: Again
    expect: &quiet [not_sends: any, {calls: {tool: get_job}}]  # shared

  # about three
  - {role: client, say: Three, expect: *quiet}  # three
# end
"""
FLOW = """\
{ # top
  "name": "Ours",  # name
  "cases": [
    {"role": "client", "say": "One", "expect": [{"query": {"sql": "select 1", "equals": .5}}]},  # one
    # about two
    {"role": "client", "say": "Two", "intent": "Works"},
    {"role": "client", "say": "Three",  # said
     "intent": "Works"}  # three
  ]
}
"""


def changed(text, change):
    source = SetFile("s.yaml", text)
    data = source.spec.as_data()
    change(data)
    result = source.changed_to(SetSpec.parse(data))
    assert SetFile("s.yaml", result).spec.as_data() == SetSpec.parse(data).as_data()
    return result


def changed_lines(text, change):
    lines = difflib.ndiff(text.splitlines(), changed(text, change).splitlines())
    return [line[0] + line[2:].strip() for line in lines if line[0] == "+"]


def follow_up(case):
    case["turns"] = [{"say": case.pop("say")}, {"say": "More"}]


def turn_keys_round(data):
    data["cases"] = [dict(reversed(case.items())) for case in data["cases"]]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (turn_keys_round, []),
        (lambda s: s.update(repeat=1), ["+repeat: 1  # twice"]),
        (
            lambda s: s["http"][0].update(status=503),
            ['+- {url: "https://a.example/", status: 503, json: {rate: 1.10, half: .5}}  # canned'],
        ),
        (
            lambda s: s["seed"]["rows"]["parts"][0].update(code="x"),
            ["+- {code: x, price: .5}  # first part"],
        ),
        (
            lambda s: s["cases"][0]["expect"][0]["query"].update(sql="select 2"),
            ["+- query: {sql: select 2, equals: .5}  # half"],
        ),
        (lambda s: s["cases"][0]["expect"][1]["ends_like"]["calls"][0].update(tool="x"), ["+- tool: x  # adds"]),
        (
            lambda s: s["cases"][0]["expect"][1]["ends_like"]["calls"][0].update(args={"price": 1.1}),
            ["+args: {price: 1.1}"],
        ),
        (lambda s: follow_up(s["cases"][0]), ["+- turns:  # said", "+- say: One", "+- say: More"]),
        (lambda s: s["cases"][1]["turns"][0].update(say="2"), ['+- say: "2"  # long']),
    ],
)
def test_only_what_changed_is_rewritten(change, expected):
    assert changed_lines(BLOCK, change) == expected


def test_a_moved_case_takes_its_comments_along():
    head, rest = BLOCK.removesuffix("# end\n").split("cases:\n")
    one, two, three = (chunk.rstrip("\n") + "\n" for chunk in rest.split("\n\n"))
    for order, chunks in (((1, 0, 2), (two, one, three)), ((1, 2, 0), (two, three, one))):
        result = changed(BLOCK, lambda s, order=order: s.update(cases=[s["cases"][n] for n in order]))
        assert result == head + "cases:\n" + "\n".join(chunks) + "# end\n"


def edit_at_random(data, chance):
    cases = data["cases"]
    case = chance.choice(cases)
    checks = case.setdefault("expect", [])
    chance.choice(
        [
            lambda: chance.shuffle(cases),
            lambda: chance.shuffle(checks),
            lambda: cases.insert(chance.randint(0, 3), {"role": "r", "say": f"a\nb {chance.random()}", "intent": "x"}),
            lambda: checks.insert(chance.randint(0, 2), {"contains": chance.choice(["a, b", "1.10", "x\ny\n"])}),
            lambda: case.update(name=f"Name {chance.random()}", role="other"),
            lambda: case.update(intent=chance.choice(["One: line", "Two\nlines"])),
            lambda: "say" in case and follow_up(case),
            lambda: data.update(required=True, name="Theirs"),
            lambda: data.setdefault("seed", {}).update(sql="select 1;\nselect 2;\n"),
        ]
    )()


@pytest.mark.parametrize("text", [BLOCK, FLOW, BLOCK.replace("\n", "\r\n"), f"```yaml\n{BLOCK}```\n"])
def test_no_run_of_edits_loses_a_comment_or_a_spelling(text):
    def marks(text):
        return sorted(re.findall(r"# [\w :-]+|(?<= )\.5\b", text))

    for seed in range(25):
        chance, result = random.Random(seed), text
        for _ in range(5):
            result = changed(result, lambda data, chance=chance: edit_at_random(data, chance))
        assert marks(result) == marks(text), result
        assert re.search(r'(?m)^ *"?name"?: .*# name', result), result
