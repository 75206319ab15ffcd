"""Measures a judge on labelled questions, and remembers whether the fallback model earned its place."""

import json
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from pydantic import BaseModel

from blueprint.runtime.changes.net_effect import Change
from blueprint.runtime.values import to_json_value
from blueprint.services import folders
from blueprint.spec.base import digest_of
from chat_agent.agent.transcript import Transcript
from chat_agent.llm.model import Model
from chat_agent.llm.types import Meter
from chat_agent.llm.usage import Usage, total_usage
from evals.judge import prompt
from evals.judge.asking import NoJudgement, ask_judge

PASS_MARK = 0.7
_QUESTIONS_AT_ONCE = 4


class Question(BaseModel):
    """A statement about a record, with the right answer."""

    topic: str
    statement: str
    holds: bool
    prompt: str


class Marked(Question):
    """A question, with the judge's answer."""

    answer: bool | None
    reason: str

    @property
    def is_right(self) -> bool:
        return self.answer == self.holds


class Measurement(BaseModel):
    """How a judge did on all the questions."""

    judge: str
    digest: str
    """Of the questions and the prompts: a score on others says nothing about these."""
    right: int
    wrong_passes: int
    wrong_fails: int
    unanswered: int
    usage: Usage
    questions: list[Marked]

    @property
    def is_good_enough(self) -> bool:
        return self.right >= PASS_MARK * len(self.questions)


@cache
def questions() -> list[Question]:
    # Imported late: every run imports this module, and few read the questions.
    from ruamel.yaml import YAML

    def built(written: dict[str, list[dict[str, object]]]) -> Question:
        blanks = {"turn": 1, "args": {}, "snapshot": ""}
        parts = {part: [blanks | item for item in written.get(part, [])] for part in Transcript.model_fields}
        changes = [Change.model_validate(change) for change in written.get("changes", [])]
        text = prompt.question(str(written["statement"]), Transcript.model_validate(parts), changes)
        return Question.model_validate({**written, "prompt": text})

    data = to_json_value(YAML(typ="safe").load(Path(__file__).with_name("questions.yaml")))
    return [built(written) for written in data["questions"]]


def measure(model: Model, cancelled: threading.Event, on_answer: Callable[[], object]) -> Measurement:
    meters = [Meter(cancelled) for _ in questions()]

    def mark(question: Question, meter: Meter) -> Marked:
        try:
            answer = ask_judge(model, "pass", question.prompt, meter)
            return Marked(**dict(question), answer=bool(answer.value), reason=answer.reason)
        except NoJudgement as error:
            return Marked(**dict(question), answer=None, reason=str(error))
        finally:
            on_answer()

    with ThreadPoolExecutor(_QUESTIONS_AT_ONCE) as pool:
        marked = list(pool.map(mark, questions(), meters))
    measurement = Measurement(
        judge=model.label,
        digest=_digest(),
        right=sum(each.is_right for each in marked),
        wrong_passes=sum(each.answer is True and not each.holds for each in marked),
        wrong_fails=sum(each.answer is False and each.holds for each in marked),
        unanswered=sum(each.answer is None for each in marked),
        usage=total_usage(meter.usage for meter in meters),
        questions=marked,
    )
    if model.choice.is_fallback:
        _record_file().write_text(json.dumps({"right": measurement.right, "of": len(marked)}))
    return measurement


def fallback_score() -> float | None:
    """The share that the fallback model got right on this machine, if it has been measured."""
    if not _record_file().exists():
        return None
    record = json.loads(_record_file().read_text())
    return float(record["right"] / record["of"])


@cache
def _digest() -> str:
    asked = [each.model_dump() for each in questions()]
    return digest_of([prompt.VERDICT_INSTRUCTIONS, prompt.worked_examples(), asked])


def _record_file() -> Path:
    return folders.home() / f"fallback-judge-{_digest()[:16]}.json"
