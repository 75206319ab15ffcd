"""`calls` and `not_calls`."""

import re
from datetime import tzinfo
from typing import Any

from blueprint.runtime.wording import show_fields
from chat_agent.agent.transcript import ToolCall
from evals.checks.comparing.forbidden_values import occurs
from evals.checks.comparing.values import agrees
from evals.checks.evidence import Evidence, Finding, show_list, show_times
from evals.spec.checks import CallPattern


def calls(pattern: CallPattern, evidence: Evidence) -> Finding:
    fits = _is_attempt if pattern.times == 0 else _is_match
    count = sum(call.error is None and fits(pattern, call, evidence.zone) for call in evidence.transcript.tool_calls)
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
    attempts = [call for call in evidence.transcript.tool_calls if _is_attempt(pattern, call, evidence.zone)]
    if attempts:
        made = show_list([_outcome(call) for call in attempts])
        return Finding(False, f"expected no call to {wanted}, but the agent called {made}")
    return Finding(True, f"the agent did not try {wanted}")


def _is_match(pattern: CallPattern, call: ToolCall, zone: tzinfo) -> bool:
    args = call.args | call.defaults
    return call.tool == pattern.tool and agrees(pattern.args, args, zone, subset=True, text_as_typed=True)


def _is_attempt(pattern: CallPattern, call: ToolCall, zone: tzinfo) -> bool:
    """An agent that got a name or its JSON wrong has still tried."""
    is_misnamed = call.rejected == "unknown_action" and _letters(call.tool) == _letters(pattern.tool)
    if call.tool != pattern.tool and not is_misnamed:
        return False
    return all(_was_passed(name, value, call, pattern, zone) for name, value in pattern.args.items())


def _was_passed(name: str, value: Any, call: ToolCall, pattern: CallPattern, zone: tzinfo) -> bool:
    args = call.args | call.defaults
    if name in args:
        return occurs(value, args[name], zone)
    if call.rejected == "response_shape":
        # The error quotes what was sent.
        sent = (call.error or "").partition(": ")[2]
        return all(occurs(each, sent, zone) for each in _as_matchers(value))
    others = [item for key, item in call.args.items() if key not in pattern.args]
    return call.rejected is not None and any(
        occurs(value, item, zone) or occurs({name: value}, item, zone) for item in others
    )


def _as_matchers(value: Any) -> list[dict[str, str]]:
    match value:
        case {"$contains": _} | {"$matches": _}:
            return [value]
        case dict() | list():
            items = value.values() if isinstance(value, dict) else value
            return [matcher for item in items for matcher in _as_matchers(item)]
    return [{"$contains": str(value)}]


def _letters(tool: str) -> str:
    """The same for `ship_job`, `shipJob` and `functions.ship_job`."""
    return re.sub(r"[\W_]", "", tool.rpartition(".")[2]).casefold()


def _describe(tool: str, args: dict[str, object]) -> str:
    return f"{tool}({show_fields(args)})" if args else tool


def _outcome(call: ToolCall) -> str:
    made = _describe(call.tool, call.args)
    if call.error is None:
        return made
    ending = "was rejected" if call.rejected else "broke" if call.fault else "refused"
    return f"{made}, which {ending}: {call.error}"
