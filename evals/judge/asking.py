"""Putting one question to a judge, and reading its answer strictly."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from blueprint.common.text import shorten
from blueprint.runtime.wording import quote
from chat_agent.llm.answers import answers_in, object_schema
from chat_agent.llm.model import Model
from chat_agent.llm.types import Meter, ModelError
from evals.judge import prompt

AnswerKey = Literal["pass", "score"]
_READINGS: dict[str, dict[str, int]] = {
    # Not 1 or 0: a 1 may be the lowest of scores.
    "pass": {
        **dict.fromkeys(("true", "yes", "pass", "passed", "passes"), True),
        **dict.fromkeys(("false", "no", "fail", "failed", "fails"), False),
    },
    "score": {
        f"{spelling}{scale}": score
        for score, word in enumerate(("one", "two", "three", "four", "five"), 1)
        for spelling in (f"{score}", f"{score}.0", word)
        for scale in ("", "/5", " / 5", " out of 5", " out of five")
    },
}


class NoJudgement(Exception):
    """The judge gave no answer that can be used. `raw_answer` is what it said, if anything."""

    def __init__(self, message: str, raw_answer: str | None = None) -> None:
        super().__init__(message)
        self.raw_answer = raw_answer


@dataclass(frozen=True)
class JudgeAnswer:
    """The judge's verdict or score, and its reason."""

    value: int
    """True or false for a verdict; 1 to 5 for a score."""
    reason: str
    is_unsure: bool = False
    """It came from the fallback model, which is too small to rely on."""


def ask_judge(model: Model, key: AnswerKey, question: str, meter: Meter, instructions: str = "") -> JudgeAnswer:
    """An answer that cannot be read is asked for once more. Raises NoJudgement."""
    instructions = instructions or (prompt.VERDICT_INSTRUCTIONS if key == "pass" else prompt.SCORE_INSTRUCTIONS)
    examples = prompt.worked_examples() if key == "pass" and not model.choice.calls_tools else []
    value = {"type": "boolean"} if key == "pass" else {"enum": [1, 2, 3, 4, 5]}
    schema = object_schema(reason={"type": "string", "maxLength": 200}, **{key: value})
    for text in (question, f"{question}\n\n{prompt.ASK_AGAIN}"):
        try:
            said = model.ask(instructions, [*examples, text], schema, meter.part("judge"))
        except ModelError as error:
            raise NoJudgement(f"the judge gave no answer. {error}") from error
        answer = read_answer(said, key)
        if answer:
            return replace(answer, is_unsure=model.choice.is_fallback)
    raise NoJudgement(f"the judge gave no verdict, though asked twice. It said {quote(said)}", shorten(said, 20_000))


def read_answer(said: str, key: AnswerKey) -> JudgeAnswer | None:
    """None unless the text holds exactly one verdict."""
    answers = [_as_answer(found, key) for found in answers_in(said, [key])]
    values = {answer and answer.value for answer in answers}
    return answers[-1] if len(values) == 1 else None


def _as_answer(found: dict[str, Any], key: AnswerKey) -> JudgeAnswer | None:
    value = _READINGS[key].get(str(found[key]).strip().strip("*").removesuffix(".").lower())
    if value is None:
        return None
    return JudgeAnswer(value, shorten(str(found.get("reason") or "It gave no reason."), 2000))
