"""Recognises a model's text that is no reply: it is empty, only thinking, or a tool call written out."""

import re
from collections.abc import Sequence

from blueprint.runtime.wording import quote
from blueprint.spec.models import AppFile
from chat_agent.agent.transcript import ToolCall
from chat_agent.agent.written_calls import Tools, holds_written_call
from chat_agent.llm.types import NO_REPLY

_THINKING = re.compile(
    r"<(think|thinking|thought|reasoning)>.*?(</\1>|\Z)|\[THINK\].*?(\[/THINK\]|\Z)", re.DOTALL | re.IGNORECASE
)
_NO_WORDS = re.compile(r"<\|\w+\|>|</s>|<end_of_turn>|<eos>|[\s\u200b-\u200f\u2060\ufeff]")


def is_empty(reply: str) -> bool:
    """Whether the text holds nothing but white space, thinking, or a chat template's tokens."""
    return reply.strip() == NO_REPLY or not _NO_WORDS.sub("", _THINKING.sub("", reply))


def why_no_reply(reply: str, tools: Tools, made: Sequence[ToolCall]) -> str | None:
    """None for a real reply, else words to follow "the agent's reply". `made` is the conversation's calls so far."""
    if is_empty(reply):
        return "was empty."
    if holds_written_call(_THINKING.sub("", reply), tools, made):
        return (
            f"was a tool call written out as text, which did not run: {quote(reply)}. "
            "Use a model whose server reads its tool calls, or set GREENROOM_TOOL_CALLING=json."
        )
    return None


def tools_of(app: AppFile) -> Tools:
    return {name: tool.parameters for name, tool in app.tools.items()}
