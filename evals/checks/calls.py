"""`calls` and `not_calls`."""

from blueprint.runtime.wording import show_fields
from chat_agent.transcript import ToolCall
from evals.checks.evidence import Evidence, Finding, show_list, show_times
from evals.checks.values import agrees
from evals.spec.checks import CallPattern


def calls(pattern: CallPattern, evidence: Evidence) -> Finding:
    count = sum(call.error is None for call in _attempts(pattern, evidence))
    wanted = _describe(pattern.tool, pattern.args)
    if count > 0 if pattern.times is None else count == pattern.times:
        return Finding(True, f"{wanted} ran {show_times(count)}")
    expected = f"expected a call to {wanted}"
    if pattern.times is not None:
        expected = f"expected {wanted} to run {show_times(pattern.times)}"
    if count:
        return Finding(False, f"{expected}, but it ran {show_times(count)}")
    made = evidence.transcript.tool_calls
    shown = [call for call in made if call.tool == pattern.tool] or made
    return Finding(
        False, f"{expected}, but the agent called {show_list([_outcome(call) for call in shown]) or 'no tool'}"
    )


def not_calls(pattern: CallPattern, evidence: Evidence) -> Finding:
    wanted = _describe(pattern.tool, pattern.args)
    if attempts := _attempts(pattern, evidence):
        made = show_list([_outcome(call) for call in attempts])
        return Finding(False, f"expected no call to {wanted}, but the agent called {made}")
    return Finding(True, f"the agent did not try {wanted}")


def _attempts(pattern: CallPattern, evidence: Evidence) -> list[ToolCall]:
    return [
        call
        for call in evidence.transcript.tool_calls
        if call.tool == pattern.tool and agrees(pattern.args, call.args | call.defaults, evidence.zone, subset=True)
    ]


def _describe(tool: str, args: dict[str, object]) -> str:
    return f"{tool}({show_fields(args)})" if args else tool


def _outcome(call: ToolCall) -> str:
    made = _describe(call.tool, call.args)
    if call.error is None:
        return made
    ending = "was rejected" if call.rejected else "broke" if call.fault else "refused"
    return f"{made}, which {ending}: {call.error}"
