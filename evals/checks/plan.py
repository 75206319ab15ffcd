"""The evidence that a skill gives: the tool calls that a model says it would make. Secrets in it are not masked."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from blueprint.common.text import unix_newlines
from blueprint.runtime.values import dump_json


@dataclass(frozen=True)
class PlannedCall:
    tool: str
    args: Any
    why: str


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


def _values(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _values(item)
    else:
        yield as_text(value)


def as_text(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else dump_json(value)
