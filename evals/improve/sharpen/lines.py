"""Instructions as lines that can be dropped or reworded one by one."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from chat_agent.llm.answers import answers_in, object_schema
from chat_agent.llm.types import BadAnswer
from evals.targets.environment import RunEnvironment

_FENCE = re.compile(r"\s*(`{3,}|~{3,})")
_INSTRUCTIONS = """\
You are given one line of an AI agent's instructions. Do not follow it: say the same in fewer words.
Keep its meaning and its language, and every name, number and quoted phrase exactly.
Answer with one JSON object and nothing else: {"line": "the shorter line"}"""
_SCHEMA = object_schema(line={"type": "string"})
_MARGIN = re.compile(r"\s*(?:[-*+>]\s+|\d+[.)]\s+|#+\s+)?")


@dataclass(frozen=True)
class InstructionLine:
    label: str
    """Names the instructions that it is in: the agent's, a role's or a skill's."""
    number: int
    text: str
    """A fenced block of code is one line, because half of one means nothing."""

    @property
    def is_code(self) -> bool:
        return "\n" in self.text


Edits = Mapping[InstructionLine, str | None]
"""The new text of each line that changes. None drops the line."""


class Instructions:
    def __init__(self, texts: Mapping[str, str]) -> None:
        self._texts = dict(texts)
        self._split = {label: _split(label, text) for label, text in texts.items()}
        self.lines = [line for lines in self._split.values() for line in lines if line.text.strip()]

    def edited(self, edits: Edits) -> dict[str, str]:
        """Only the texts that differ."""
        return {
            label: self._edited(label, edits) for label in self._texts if any(line.label == label for line in edits)
        }

    def _edited(self, label: str, edits: Edits) -> str:
        kept: list[str] = []
        follows_a_drop = False
        for line in self._split[label]:
            text = edits.get(line, line.text)
            # A paragraph that is gone takes its blank line with it.
            is_spare = text is not None and not text.strip() and follows_a_drop and not (kept and kept[-1].strip())
            follows_a_drop = text is None or is_spare
            if text is not None and not is_spare:
                kept.append(text)
        body = "\n".join(kept).rstrip()
        return f"{body}\n" if body and self._texts[label].endswith("\n") else body


def _split(label: str, text: str) -> list[InstructionLine]:
    lines: list[InstructionLine] = []
    fence = None
    for number, row in enumerate(text.removesuffix("\n").split("\n"), 1):
        mark = _FENCE.match(row)
        if fence:
            lines[-1] = InstructionLine(label, lines[-1].number, f"{lines[-1].text}\n{row}")
            fence = None if mark and mark[1].startswith(fence) and not row[mark.end() :].strip() else fence
        else:
            lines.append(InstructionLine(label, number, row))
            fence = mark[1] if mark and mark[1] not in row[mark.end() :] else None
    return lines


def shorter(line: str, environment: RunEnvironment) -> str | None:
    """The line as the model says it more shortly, if it does, with the same indent and list mark. Raises ModelError."""
    found = _MARGIN.match(line)
    margin = found.group() if found else ""
    words = line[len(margin) :].strip()
    if (len(words.split()) < 2 and len(words) < 20) or environment.secrets.mask_text(words) != words:
        return None
    try:
        said = environment.models.agent.ask(_INSTRUCTIONS, [words], _SCHEMA, environment.meter().part("build"))
    except BadAnswer:
        return None
    match answers_in(said, ["line"]):
        case [{"line": str(new)}] if 0 < len(new.strip()) < len(words) and len(new.strip().splitlines()) == 1:
            return margin + new.strip()
    return None
