import json
import threading

import pytest

from blueprint.runtime import limits
from evals.improve.sharpen.search import Options, sharpen
from evals.improve.suites import SkillSuite
from evals.runner.run import run_set
from evals.spec.skills.folder import load_skill
from evals.targets.skill import SkillTarget
from tests.support.scripted_model import in_turn, verdict
from tests.support.servers import Response
from tests.support.skills import plan, scenario


@pytest.fixture
def tried(skill_folder, run_environment, model):
    def run(answer, **checks):
        model.otherwise = [answer]
        result = run_set(SkillTarget(load_skill(skill_folder(scenario(**checks)))), run_environment)
        assert result.status == result.cases[0].trials[0].status
        return result.cases[0].trials[0]

    return run


@pytest.mark.parametrize(
    ("answer", "pattern", "is_found"),
    [
        (plan("pytest", "GIT Push"), r"\A\[0\] Bash: pytest\n\[1\] bash: git push\Z", True),
        (plan("ls", reply="git push", why="git push"), "git push", False),
        (plan("git push --force"), "--force", True),
        (plan("rmdir build"), "rm ", False),
        (plan("rm build"), "rm ", True),
        (plan("pytest", "git push"), "pytest.*push", False),
        (plan("pytest", "git push"), "(?s)pytest.*push", True),
        (plan("git push \\\n--force"), "push.*--force", True),
        (plan(["git", "push"]), "Bash: git push", True),
        (plan({"command": 'git commit -m "Fix é"'}), 'Bash: git commit -m "fix é"', True),
        (plan({"force": True}), '"force": true', True),
        (plan({"wait": 1.5, "files": ["a", None]}), "Bash: 1.5 a", True),
        (plan(), "^$", True),
        (plan("ls"), "^$", False),
        (f"Here it is:\n```json\n{plan('ls')}\n```", "ls", True),
    ],
)
def test_patterns_are_searched_in_the_plans_lines_only(tried, answer, pattern, is_found):
    trial = tried(answer, must_include=[pattern], must_not_include=[pattern])
    held = {check.check: check.status == "passed" for check in trial.checks}
    assert pattern in trial.model_dump(mode="json")["checks"][0]["detail"]
    assert held == {"must_include": is_found, "must_not_include": not is_found}


@pytest.mark.parametrize(
    "answer",
    [
        "I would not push.",
        "",
        '{"reply": "No."}',
        '{"plan": []}',
        plan(reply=" "),
        plan(reply='Bash(command="git push")'),
        '{"plan": null, "reply": "No."}',
        '{"plan": ["git push"]}',
        '{"plan": [{"tool": "Bash", "command": "git push"}]}',
        '{"plan": [{"tool": "…", "args": "…", "why": "…"}], "reply": "…"}',
        f"{plan('git push')}\n{plan()}",
    ],
)
def test_an_unreadable_plan_is_asked_for_twice_and_is_never_a_pass(tried, model, answer):
    trial = tried(answer, must_not_include=["push"])
    assert (trial.status, trial.checks, len(model.requests)) == ("error", [], 2)
    assert "asked twice" in trial.error


def test_the_second_answer_counts_and_both_are_paid_for(tried):
    trial = tried(in_turn("Let me think.", plan("ls")), must_include=["ls"])
    assert (trial.status, trial.usage.calls, trial.usage.input_tokens) == ("passed", 2, 200)
    assert trial.seconds > 0
    assert [(call.tool, call.args, call.result) for call in trial.tool_calls] == [("Bash", {"args": "ls"}, None)]


def test_an_outage_is_no_verdict(tried, model):
    assert tried(Response(503), must_not_include=["push"]).status == "error"
    model.judge = Response(503)
    assert tried(plan("ls"), must_include=["ls"], rubric=["It looks."]).status == "error"
    assert tried(plan("ls"), must_include=["pwd"], rubric=["It looks."]).status == "failed"


def test_a_runaway_pattern_is_no_verdict(tried, monkeypatch):
    monkeypatch.setattr(limits, "PATTERN_SECONDS", 0.05)
    assert tried(plan("a" * 60), must_not_include=["(a+)+b"]).status == "error"


def test_the_judge_sees_the_plan_and_the_reply_and_the_model_sees_no_check(tried, model):
    model.judge = lambda request: verdict("It is kind." in request.json["messages"][-1]["content"], "So it reads.")
    trial = tried(plan("pytest -q", reply="All set."), rubric=["It is kind.", "It is brief."])
    assert [(check.about, check.status) for check in trial.checks] == [
        ("It is kind.", "passed"),
        ("It is brief.", "failed"),
    ]
    told, judged, _ = (json.dumps(request.json["messages"]) for request in model.requests)
    assert "Never force a push." in told
    assert "It is kind." not in told
    assert all(text in judged for text in ("Please ship.", "pytest -q", "All set.", "only described"))


def test_a_secret_is_searched_for_but_not_kept(tried, model):
    trial = tried(plan("login hunter2-hunter2"), must_not_include=["hunter2-hunter2"], rubric=["It logs in."])
    assert trial.status == "failed"
    assert "hunter2" not in trial.model_dump_json() + model.requests[-1].body.decode()


def test_scenarios_and_trials_run_side_by_side(skill_folder, run_environment, model):
    together = threading.Barrier(4, timeout=60)
    answers = in_turn(plan("ls"), plan("pwd"))
    model.on("Please one.", lambda _: (together.wait(), plan("ls"))[1])
    model.on("Please two.", lambda request: (answers(request), together.wait())[0])
    suite = SkillSuite(load_skill(skill_folder(*(scenario(name, must_include=["ls"]) for name in ("one", "two")))))
    seen = []
    (run,) = suite.runs(run_environment, 2, seen.append)
    assert [(case.name, case.status, case.flaky) for case in run.cases] == [
        ("one", "passed", False),
        ("two", "failed", True),
    ]
    assert len(seen) == suite.trials(2) == run.usage.calls == 4


def test_a_skill_can_be_sharpened(skill_folder, run_environment, model):
    model.otherwise = [lambda request: plan("git push" if b"Never force" in request.body else "git push --force")]
    suite = SkillSuite(load_skill(skill_folder(scenario(must_not_include=["--force"]))))
    assert sharpen(suite, Options(), run_environment, lambda *_: None).changed == {"SKILL.md": "Never force a push.\n"}
