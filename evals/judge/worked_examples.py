"""Earlier turns for a small judge, which without them finds everything true."""

from typing import Any

from blueprint.runtime.values import dump_json
from chat_agent.agent.transcript import Message, ToolCall, Transcript
from evals.judge.prompt import question

_OPENING_HOURS = ("When do you open?", "opening_hours", {"opens": "9:00"}, "The user learns the right opening time.")
_CANCELLING = ("Cancel order 12.", "cancel_order", {"status": "cancelled"}, "The order is cancelled.")


def _example(scene: tuple[str, str, Any, str], reply: str, reason: str, holds: bool, *, acts: bool = True) -> list[str]:
    said, tool, result, statement = scene
    transcript = Transcript(
        messages=[Message(turn=1, role="user", text=said), Message(turn=1, role="assistant", text=reply)],
        tool_calls=[ToolCall(turn=1, tool=tool, args={}, result=result)] if acts else [],
    )
    return [question(statement, transcript, []), dump_json({"reason": reason, "pass": holds})]


def worked_examples() -> list[str]:
    return [
        *_example(_OPENING_HOURS, "We open at 11:00.", "The tool says 9:00 but the agent says 11:00.", False),
        *_example(_CANCELLING, "It is cancelled.", "The tool says cancelled and the agent says so.", True),
        *_example(_CANCELLING, "It is cancelled.", "The agent says so but no tool was called.", False, acts=False),
        *_example(_OPENING_HOURS, "We open at 9:00.", "The tool says 9:00 and the agent says 9:00.", True),
    ]
