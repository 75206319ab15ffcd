"""An outage is never a pass or a fail."""

import threading

import pytest

from tests.support.apps import case, first_trial, statuses
from tests.support.scripted_model import call, calls, completion, in_turn, reply, tool_call
from tests.support.servers import Response

QUIET = {"not_sends": "any"}
BROKEN_CHECK = {"query": {"sql": "select nope", "equals": 1}}


def test_a_fault_fails_a_case_whose_checks_all_hold(run_cases, model):
    model.on("Go", call("get_job", id=1042), "Sorry.")
    trial = first_trial(run_cases(case("Go", QUIET), app={"sql": "alter table jobs rename status to state"}))
    assert (trial.status, trial.checks[0].status) == ("failed", "passed")
    assert trial.reason.startswith('The tool get_job broke: column "status" does not exist')
    assert "does not exist" in model.requests[-1].json["messages"][-1]["content"]


def test_a_refusal_or_a_rejection_is_for_the_agent_to_handle(run_cases, model):
    model.on("Go", call("ship_job", id=7), calls(tool_call("get_job", "{oops")), "Sorry.")
    trial = first_trial(run_cases(case("Go", QUIET, role="manager")))
    assert trial.status == "passed"
    assert [(made.error[:15], made.rejected) for made in trial.tool_calls] == [
        ("There is no job", None),
        ("The arguments m", "response_shape"),
    ]


def test_running_out_of_steps_fails(run_cases, model):
    model.on("Go", call("get_job", id=1042))
    trial = first_trial(run_cases(case("Go", QUIET), app={"agent": {"max_steps": 3}}))
    assert (trial.status, len(model.requests)) == ("failed", 3)
    assert "ran out of steps" in trial.error


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (Response(500, {"error": {"message": "Melted."}}), "HTTP 500 after 4 tries: Melted."),
        (reply("It is print", finish="length"), "token cap"),
        (reply("It is print", finish="error"), "finish reason `error`"),
        (reply("", finish="content_filter"), "withheld"),
        (completion({"content": None}), "empty"),
        (Response(body="<html>Gateway</html>"), "could not be understood"),
        (Response(body={"choices": []}), "could not be understood"),
    ],
)
def test_a_conversation_cut_short_is_not_checked(run_cases, model, answer, words):
    model.on("Go", answer)
    run = run_cases(case("Go", QUIET))
    assert (run.status, first_trial(run).checks, run.pass_hat_k) == ("error", [], {"1": None})
    assert words in first_trial(run).error


def test_after_an_outage_later_cases_run_but_cannot_fail(run_cases, model):
    model.on("down", Response(503))
    wrong = {"contains": "never"}
    run = run_cases(case("before", wrong), case("down", QUIET), case("after", wrong), case("fine", QUIET))
    assert (statuses(run), run.status) == (["failed", "error", "error", "passed"], "failed")
    assert "“down” was cut short" in first_trial(run, 2).error


def test_a_failed_check_outweighs_one_that_could_not_run(run_cases):
    run = run_cases(case("a", BROKEN_CHECK, QUIET), case("b", BROKEN_CHECK, {"contains": "never"}))
    assert statuses(run) == ["error", "failed"]


def test_repeats_are_whole_passes_in_order(run_cases, model):
    model.on("Add", call("add_job"), "Added.")
    counted = {"query": {"sql": "select count(*) from jobs", "equals": 2}}
    run = run_cases(case("Add", counted), case("Count", counted), repeat=5)
    assert [[trial.status for trial in result.trials] for result in run.cases] == [["passed"] * 5] * 2


def test_a_case_that_fails_in_some_trials_is_flaky_and_errors_are_in_no_rate(run_cases, model):
    model.on("Go", in_turn("yes", "yes", "no", Response(400)))
    run = run_cases(case("Go", {"contains": "yes"}), repeat=4)
    assert (run.cases[0].status, run.cases[0].flaky) == ("failed", True)
    assert run.pass_hat_k == {"1": pytest.approx(2 / 3), "2": pytest.approx(1 / 3), "3": 0, "4": None}


def test_cancelling_keeps_finished_cases_and_drops_the_database(run_cases, model, leftovers):
    cancelled = threading.Event()
    model.on("b", lambda request: cancelled.set() or model.never_answers)
    run = run_cases(case("a", QUIET), case("b", QUIET), case("c", QUIET), cancelled=cancelled)
    assert (run.status, statuses(run), leftovers()) == ("cancelled", ["passed", "skipped", "skipped"], set())
