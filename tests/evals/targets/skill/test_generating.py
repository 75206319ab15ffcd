import json

import pytest

from evals.authoring.generate.for_skill import draft_evaluations
from evals.spec.skills.scenarios import read_scenarios
from tests.support.scripted_model import in_turn
from tests.support.skills import SKILL, scenario

GOOD = [
    scenario("ship", must_include=[r"\bpytest\b", "Bash: git"]),
    scenario("force", must_not_include=["-f ", "null"]),
]


@pytest.mark.parametrize(
    ("first", "complaint"),
    [
        ("Happy to!", "not one JSON object"),
        ([], "no `scenarios`"),
        (GOOD[:1], "No scenario is negative"),
        ([*GOOD, scenario("idle")], "could never fail"),
        ([*GOOD, GOOD[0]], "Two scenarios"),
        ([scenario(must_not_include=["("])], "not a valid regular expression"),
        ([scenario(must_not_include=["\brm"])], "In JSON"),
        ([scenario(must_not_include=["x*"])], "found in every plan"),
        ([scenario(must_include=["rm"], must_not_include=["rm"])], "both required and forbidden"),
    ],
)
def test_a_drafts_mistakes_go_back_to_the_model(run_environment, model, first, complaint):
    drafts = (each if isinstance(each, str) else json.dumps({"scenarios": each}) for each in (first, GOOD))
    model.otherwise = [in_turn(*drafts)]
    text = draft_evaluations(run_environment.models.agent, SKILL, run_environment.meter(), lambda *_: None)
    assert complaint in model.requests[1].json["messages"][-1]["content"]
    assert [each.as_data() for each in read_scenarios("EVALUATIONS.yaml", text)[0]] == GOOD
