"""Rates, knock-on failures, comparing and re-scoring."""

import threading

import pytest

from blueprint.runtime.secrets import Secrets
from chat_agent.llm.model import Model
from chat_agent.llm.settings import ModelSettings
from evals.checks.judged import Judge
from evals.compare import compare
from evals.outcomes import case_result
from evals.rescore import rescore_run
from evals.results import RunResult, Trial
from evals.spec.folder import parse_folder
from evals.spec.models import Case
from evals.stats import chance_of_such_a_fall, wilson_interval
from tests.support.apps import app_files, case, first_trial, statuses
from tests.support.scripted_model import call, verdict
from tests.support.servers import Response

NEVER = {"contains": "never"}
QUIET = {"not_sends": "any"}
STATUS = {"query": {"sql": "select status from jobs", "equals": "printing"}}


def test_the_statistics_give_textbook_values():
    assert wilson_interval(8, 10) == pytest.approx((0.4902, 0.9433), abs=1e-4)
    assert wilson_interval(5, 5) == pytest.approx((0.5655, 1), abs=1e-4)
    assert float(chance_of_such_a_fall((3, 4), (1, 4))) == pytest.approx(17 / 70)


@pytest.mark.parametrize(
    ("earlier", "is_blamed"),
    [
        (case("Add", NEVER), True),
        (case("Hi", {"calls": "add_job"}), True),
        (case("Hi", {"query": {"sql": "select count(*) from jobs", "equals": 2}}), True),
        (case("Hi", {"calls": "get_job"}), False),
        (case("Add", QUIET), False),
    ],
)
def test_a_failure_names_the_earlier_case_that_writes_and_went_wrong(run_cases, model, earlier, is_blamed):
    model.on("Add", call("add_job"), "Added.")
    run = run_cases(earlier | {"name": "Opens a job"}, case("Fine", QUIET), case("Later", NEVER))
    assert ("knock-on failure: the earlier case “Opens a job”" in (first_trial(run, 2).note or "")) is is_blamed
    assert (first_trial(run).note, first_trial(run, 1).note) == (None, None)


def run_of(trials, say="Hi"):
    words = {"p": "passed", "f": "failed", "e": "error", "s": "skipped"}
    results = [Trial(status=words[letter]) for letter in trials]
    cases = [case_result(Case.parse(case(say, QUIET, name="A")), results, len(results))] if trials else []
    return [RunResult(set="a", status="passed", cases=cases)]


@pytest.mark.parametrize(
    ("before", "after", "change"),
    [
        ("", "f", "new"),
        ("p", "", "removed"),
        ("p", "e", "unjudged"),
        ("s", "f", "unjudged"),
        ("ppppp", "ppppf", "regressed"),
        ("p" * 9 + "f", "pp" + "f" * 8, "regressed"),
        ("ppppf", "ppfff", "flaky"),
        ("ff", "pf", "flaky"),
        ("pf", "pp", "fixed"),
        ("f", "f", "same"),
        ("p", "pp", "same"),
    ],
)
def test_compare(before, after, change):
    assert [each.change for each in compare(run_of(before), run_of(after)).cases] == [change]


def test_an_edited_case_is_not_called_a_regression():
    assert compare(run_of("p"), run_of("f", say="Ho")).cases[0].change == "edited"


@pytest.fixture
def rescore(model):
    def score(run, *cases, app=None, **keys):
        model.requests.clear()
        folder = parse_folder(app_files(sets={"set": {"cases": list(cases), **keys}}, **app or {}))
        judge = Model(ModelSettings.from_environment(model.environment).judge)
        stored = RunResult.model_validate_json(run.model_dump_json())
        return rescore_run(
            stored, folder.blueprint.app, folder.sets["set"], Judge(lambda: judge, Secrets({}, ""), threading.Event())
        )

    return score


def test_rescoring_reuses_unchanged_checks_and_keeps_the_original_verdict(run_cases, rescore, model):
    run = run_cases(case("Hi", NEVER, STATUS, intent="Greeted."), repeat=2)
    again = rescore(
        run, case("Hi", STATUS, {"contains": "OK"}, {"only_changes": []}, intent="Greeted.", name="Renamed")
    )
    assert (again.status, again.original_status, again.rate.passed, model.requests) == ("passed", "failed", 2, [])
    assert (first_trial(again).original_status, again.cases[0].name) == ("failed", "Renamed")


def test_rescoring_asks_only_the_judge_and_only_about_what_changed(run_cases, rescore, model):
    run = run_cases(case("Hi", {"rubric": "Kind."}, intent="Greeted."))
    model.judge = verdict(False)
    again = rescore(run, case("Hi", {"rubric": "Very kind."}, intent="Greeted."))
    assert [check.status for check in first_trial(again).checks] == ["failed", "passed"]
    assert [request.json["model"] for request in model.requests] == ["judge"]


def test_what_was_not_stored_needs_a_run(run_cases, rescore):
    run = run_cases(case("a", STATUS), case("b", QUIET, name="B"), case("c", QUIET), now="2027-03-01 09:00")
    other_query = {"query": {"sql": "select 1", "equals": 1}}
    again = rescore(
        run, case("a", other_query), case("Reworded", QUIET, name="B"), case("c", QUIET), case("new", QUIET)
    )
    assert statuses(again) == ["error", "error", "passed", "error"]
    assert all("needs a run" in first_trial(again, position).error for position in (0, 1, 3))
    assert statuses(rescore(run, case("c", QUIET), now="2027-03-01T10:00+01:00")) == ["passed"]
    assert statuses(rescore(run, case("c", QUIET), now="2028-03-01 09:00")) == ["error"]
    someone_else = {"roles": {"client": {"user": {"email": "sam@example.com"}}}}
    assert statuses(rescore(run, case("c", QUIET), app=someone_else)) == ["error"]


def test_rescoring_turns_no_outage_into_a_verdict(run_cases, rescore, model):
    model.on("down", Response(400))
    run = run_cases(case("down", NEVER), case("after", QUIET))
    assert statuses(rescore(run, case("down", QUIET), case("after", NEVER))) == ["error", "error"]
    assert statuses(rescore(run, case("after", NEVER))) == ["error"]
