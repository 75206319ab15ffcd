import pytest

from chat_agent.agent.transcript import Message, ToolCall
from evals.results.records import Trial
from evals.runner.run import run_set
from evals.spec.folder import parse_folder
from evals.targets.agent import AgentTarget
from evals.targets.recording import Aliases, RecordingTarget, can_be_replayed
from tests.support.apps import app_files, case, python
from tests.support.scripted_model import call
from tests.support.servers import Response


def test_the_runner_replays_a_run_with_no_model_and_no_web_request(run_environment, model, web):
    web.answer = lambda request: Response(body={"note": "rush"})
    hurry = python(f"""sql("update jobs set note = :note", note=http("POST", "{web.url}/note")["json"]["note"])""")
    model.on("Hurry.", call("hurry"), "It is a rush job now.")
    noted = {"query": {"sql": "select note from jobs", "equals": "rush"}}
    cases = [case("Hurry.", noted, {"contains": "rush"}), case("Hurry.", {"only_changes": []}, name="Again")]
    folder = parse_folder(app_files(tools={"hurry": hurry}, sets={"set": {"database": "per_case", "cases": cases}}))
    run = run_set(AgentTarget(folder.blueprint, folder.sets["set"]), run_environment)
    model.requests.clear()

    recordings = {result.name: result.trials[0] for result in run.cases}
    replay = run_set(RecordingTarget(folder.blueprint, folder.sets["set"], recordings, run.started_at), run_environment)

    assert [result.status for result in replay.cases] == ["passed", "failed"]
    assert [result.trials[0].checks for result in replay.cases] == [result.trials[0].checks for result in run.cases]
    assert (model.requests, len(web.requests), replay.sent) == ([], 2, [])


@pytest.mark.parametrize(
    ("then", "now", "is_sabotaged", "becomes"),
    [
        ("Held as K7QP2.", "Held as ZXCVB.", False, ["ZXCVB", 5805]),
        ({"pin": 5805}, {"pin": 1234}, False, ["K7QP2", 1234]),
        ({"balance": 5805}, {"balance": 1234}, True, ["K7QP2", 5805]),
        (["K7QP2", "ZXCVB"], ["ZXCVB", "K7QP2"], False, ["K7QP2", 5805]),
    ],
)
def test_only_what_is_random_is_renamed_in_a_replay(then, now, is_sabotaged, becomes):
    aliases = Aliases()
    aliases.learn(then, now, is_sabotaged=is_sabotaged)
    assert aliases.applied(["K7QP2", 5805]) == becomes


@pytest.mark.parametrize(("asked", "called", "can"), [([1, 2], [2], True), ([1, 1], [], False), ([1], [5], False)])
def test_a_recording_with_its_turns_in_disorder_is_not_replayed(asked, called, can):
    messages = [Message(turn=turn, role="user", text="Hi.") for turn in asked]
    calls = [ToolCall(turn=turn, tool="t", args={}) for turn in called]
    assert can_be_replayed(Trial(status="passed", messages=messages, tool_calls=calls)) == can
