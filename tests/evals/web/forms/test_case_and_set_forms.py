"""The forms of a case and a set lose nothing: not to a switch, another tab or a second click."""

import pytest

from evals.spec.folder import parse_folder
from tests.support.apps import app_files
from tests.support.forms import Form

SET = """\
# top
name: Ours  # name
http:
  - {url: "https://a.example/", json: {rate: 1.10, half: .5}}  # canned
seed:
  rows:
    jobs:
      - {note: new, id: 7}  # a job
cases:
  # about one
  - say: One  # said
    name: First
    role: client
    expect:
      - calls: {tool: get_job, args: {id: "7", a: .5, b: 1.10}, times: 1}  # calls
      - query: {sql: select 1, equals: [{a: .5}]}
      - ends_like: {calls: [{tool: add_job}], allow_refused: true}

  # about two
  - role: client
    turns:
      - say: Two
        expect: [contains: a]  # turn
      - say: Again
        expect: [{score: {criteria: Warm, at_least: 2}}]

  # about three
  - {role: client, goal: Three, persona: Shy, max_turns: 3, intent: Works}  # three

  - role: client
    turns:
      - say: Four  # the only turn
    intent: Works
"""


class Tabs:
    def __init__(self, api):
        self.api, self.session = api, api.session()

    def reset(self):
        self.api.push(app_files(sets={"a": SET}))

    def open(self, path):
        return Form(self.session, self.session.get(self.api.page_url(f"evals/sets/a/{path}")))

    def post(self, path, **data):
        revision = self.api.app.eval_sets.get(slug="a").revision_id
        return self.session.post(self.api.page_url(f"evals/sets/a/{path}"), {"revision": revision, **data})

    @property
    def text(self):
        return self.api.get("/apps/shop/folder")["files"]["evals/a.yaml"]

    @property
    def cases(self):
        return parse_folder(app_files(sets={"a": self.text})).sets["a"].spec.cases

    @property
    def titles(self):
        return [case.title for case in self.cases]


@pytest.fixture
def tabs(api):
    opened = Tabs(api)
    opened.reset()
    return opened


@pytest.mark.parametrize(
    ("number", "field", "others"),
    [
        (2, "speaker", ["simulated"]),
        (3, "speaker", ["script"]),
        (1, "checks.0.kind", ["grounded", "query", "not_calls"]),
        (1, "checks.1.result", ["none", "value"]),
        (1, "checks.2.kind", ["contains"]),
        (2, "turns.1.checks.0.kind", ["sends"]),
    ],
)
def test_switching_and_back_loses_nothing(tabs, number, field, others):
    form = tabs.open(f"cases/{number}/")
    for value in [*others, form.values[field]]:
        form = form.send({field: value}, action="redraw")
    assert form.send().was_saved
    assert tabs.text == SET


def test_a_save_rewrites_only_what_was_edited(tabs):
    tabs.open("edit/").send({"name": "Mine", "seed.grids.0.rows.0.cells.0": "8"})
    tabs.open("cases/1/").send({"checks.0.rows.2.value": "2", "turns.0.say": "Uno"})
    tabs.open("cases/4/").send(intent="Fine")
    edits = {"Ours": "Mine", "id: 7": 'id: "8"', "b: 1.10": "b: 2", "One": "Uno", "  intent: Works": "  intent: Fine"}
    expected = SET
    for old, new in edits.items():
        expected = expected.replace(old, new)
    assert tabs.text == expected
    tabs.post("cases/2/move/", direction="up")
    tabs.post("cases/4/delete/")
    assert tabs.titles == ["Two", "First", "Three"]
    lost = set(expected.splitlines()) - set(tabs.text.splitlines())
    assert lost == {"      - say: Four  # the only turn", "    intent: Fine"}


@pytest.mark.parametrize("theirs", [{"name": "Renamed"}, {"name": "Renamed", "turns.0.say": "Other"}])
def test_a_case_renamed_and_moved_in_another_tab_is_still_one_case(tabs, theirs):
    mine = tabs.open("cases/1/")
    tabs.open("cases/1/").send(theirs)
    tabs.post("cases/1/move/", direction="down")
    tabs.open("cases/new/").send({"name": "First", "turns.0.say": "New", "intent": "Works"})
    refused = mine.send({"name": "Mine"})
    assert "It is now named “Renamed”" in refused.text
    assert refused.send().was_saved
    assert tabs.titles == ["Two", "Mine", "Three", "Four", "First"]


def test_a_case_deleted_in_another_tab_comes_back_once_and_only_when_asked(tabs):
    mine = tabs.open("cases/4/")
    tabs.post("cases/4/delete/")
    tabs.open("cases/new/").send({"turns.0.say": "New", "intent": "Works"})
    refused = mine.send(intent="Mine")
    assert "deleted this case" in refused.text
    assert [refused.send().was_saved, refused.send().was_saved] == [True, True]
    assert tabs.titles == ["First", "Two", "Three", "New", "Four"]


def test_a_form_sent_twice_saves_once(tabs):
    new_set = Form(tabs.session, tabs.session.get(tabs.api.page_url("evals/new/")))
    for form, changes in (
        (tabs.open("cases/1/"), {"name": "Renamed"}),
        (tabs.open("cases/new/"), {"turns.0.say": "New", "intent": "Works"}),
        (tabs.open("edit/"), {"repeat": "3"}),
        (new_set, {"name": "b"}),
    ):
        assert [form.send(changes).was_saved, form.send(changes).was_saved] == [True, True]
    assert tabs.titles == ["Renamed", "Two", "Three", "Four", "New"]
    assert [each.slug for each in tabs.api.app.eval_sets.all()] == ["a", "b"]
    copy = tabs.open("cases/new/").send({"turns.0.say": "New", "intent": "Works"})
    assert "Another case" in copy.errors["name"]
    delete = tabs.open("cases/5/delete/")
    assert "Nothing was changed" not in delete.send().text
    assert "Nothing was changed" in delete.send().text


def test_two_tabs_on_one_set_clash_only_over_the_same_thing(tabs):
    settings, rival, case = tabs.open("edit/"), tabs.open("edit/"), tabs.open("cases/3/")
    tabs.open("cases/1/").send(name="Renamed")
    assert settings.send(repeat="2").was_saved
    assert case.send(goal="Mine").was_saved
    assert "Someone else saved" in rival.send(repeat="3").text
    assert tabs.titles == ["Renamed", "Two", "Mine", "Four"]


def test_a_call_can_be_moved_up(tabs):
    written = {"cases": [{"role": "client", "say": "Hi", "expect": [{"calls_in_order": ["add_job", "get_job"]}]}]}
    tabs.api.push(app_files(sets={"a": written}))
    assert 'value="up:checks.0.calls.1"' in tabs.session.get(tabs.api.page_url("evals/sets/a/cases/1/")).text
    tabs.open("cases/1/").send(action="up:checks.0.calls.1").send()
    assert tabs.cases[0].checks[0].check.subject == "get_job, then add_job"
