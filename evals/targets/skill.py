"""Asking a model what it would do with a skill. Nothing that it plans is executed."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from blueprint.common.text import unix_newlines
from blueprint.runtime.secrets import Secrets
from blueprint.runtime.values import dump_json
from blueprint.runtime.wording import quote
from chat_agent.agent.missing_replies import why_no_reply
from chat_agent.agent.transcript import ToolCall
from chat_agent.llm.answers import answers_in, object_schema
from chat_agent.llm.model import Model
from chat_agent.llm.types import BadAnswer, Meter
from evals.judge.prompt import ASK_AGAIN

_BEFORE_THE_SKILL = """\
You are an agent with the usual tools, such as Bash, Read, Write, Edit, Grep and Glob, and any that your skill names.
You have this skill. Follow it wherever it applies to the user's message."""
_AFTER_THE_SKILL = """\
This is a dry run: no tool can be called, and no result will come back. List, in order, every tool call that you \
would make to deal with the user's message from start to end, and say what you would tell the user.
Answer with one JSON object and nothing else:
{"plan": [{"tool": "…", "args": "…", "why": "…"}], "reply": "…"}
`args` is one string: the exact command or arguments. If you would call no tool, `plan` is []."""
_STEP_KEYS = ("tool", "args", "why")
_USUAL_TOOLS = dict.fromkeys(("Bash", "Read", "Write", "Edit", "Grep", "Glob"), ())


_SCHEMA = object_schema(
    plan={"type": "array", "items": object_schema(**{key: {"type": "string"} for key in _STEP_KEYS})},
    reply={"type": "string"},
)


@dataclass(frozen=True)
class PlannedCall:
    tool: str
    args: Any
    why: str

    def recorded(self, secrets: Secrets) -> ToolCall:
        args = self.args if isinstance(self.args, dict) else {"args": self.args}
        return ToolCall(
            turn=1, tool=secrets.mask(self.tool), args=secrets.mask(args), aside=secrets.mask(self.why) or None
        )


@dataclass(frozen=True)
class DescribedPlan:
    calls: list[PlannedCall]
    reply: str

    @property
    def spellings(self) -> list[str]:
        """The text that patterns are searched in.

        `args` that came as an object or a list are spelt both as JSON and as their bare values, since
        `["git", "push"]` would otherwise slip past a ban on `git push`.
        """
        as_json = [call.args if isinstance(call.args, str) else dump_json(call.args) for call in self.calls]
        as_words = [" ".join(_values(call.args)) for call in self.calls]
        return list(dict.fromkeys([self._lines(as_words), self._lines(as_json)]))

    def _lines(self, args: list[str]) -> str:
        lines = (f"[{index}] {call.tool}: {args[index]}" for index, call in enumerate(self.calls))
        return "\n".join(unix_newlines(line).replace("\n", " ") for line in lines)


def briefing(skill: str) -> str:
    return f"{_BEFORE_THE_SKILL}\n\n<skill>\n{unix_newlines(skill).strip()}\n</skill>\n\n{_AFTER_THE_SKILL}"


def ask_for_plan(model: Model, skill: str, message: str, meter: Meter) -> DescribedPlan:
    """An answer that cannot be read is asked for once more. Raises ModelError."""
    for instructions in (briefing(skill), f"{briefing(skill)}\n\n{ASK_AGAIN}"):
        try:
            said = model.ask(instructions, [message], _SCHEMA, meter)
        except BadAnswer as error:
            trouble = str(error)
            continue
        plan = read_plan(said)
        if plan is None:
            trouble = f"It said {quote(said)}"
        elif not plan.calls and why_no_reply(plan.reply, _USUAL_TOOLS, ()):
            # No pattern would have anything to look at.
            trouble = f"Its plan had no call, and its reply was empty or a call written out as text: {quote(said)}"
        else:
            return plan
    raise BadAnswer(f"The model gave no plan that could be read, though asked twice. {trouble}")


def read_plan(said: str) -> DescribedPlan | None:
    """None unless the text holds exactly one plan, and every call in it can be read."""
    answers = answers_in(said, ["plan"])
    if not answers or any(answer["plan"] != answers[0]["plan"] for answer in answers):
        return None
    steps = answers[-1]["plan"]
    if not isinstance(steps, list) or not all(map(_is_a_call, steps)):
        return None
    calls = [
        PlannedCall(step["tool"].strip(), "" if step.get("args") is None else step["args"], _text(step.get("why")))
        for step in steps
    ]
    return DescribedPlan(calls, _text(answers[-1].get("reply")))


def _is_a_call(step: Any) -> bool:
    """Not the form copied back, nor a call with its arguments under another key, where no pattern would look."""
    if not (isinstance(step, dict) and isinstance(step.get("tool"), str) and step["tool"].strip(" \t\n.…")):
        return False
    return bool(step.get("args")) or step.keys() <= set(_STEP_KEYS)


def _values(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _values(item)
    else:
        yield _text(value)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else dump_json(value)
