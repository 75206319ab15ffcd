"""What a run of Build evals keeps: each raw answer, and beside it the scores that were derived from it."""

from datetime import datetime
from typing import Literal, get_args

from pydantic import BaseModel

from blueprint.runtime.errors import RejectionReason
from chat_agent.agent.transcript import ToolCall, Transcript
from chat_agent.build.agent import Ending
from chat_agent.llm.usage import Usage
from evals.build_benchmark.prompts import Group
from evals.results.records import RunResult

Arm = Literal["catalog", "baseline", "intent"]
ARMS: tuple[Arm, ...] = get_args(Arm)


class Blank(BaseModel):
    """Stands in place of a score that does not apply, with the reason. It is in no denominator."""

    blank: str


class Share(BaseModel):
    held: int
    of: int
    wrong: list[str] = []
    """Names each one that did not hold."""


class RungVerdict(BaseModel):
    holds: bool
    wrong: list[str] = []


class Validity(BaseModel):
    status: Literal["valid", "invalid", "failed"]
    """`failed` never reached the model, and is in no denominator."""
    reason: RejectionReason | None = None
    detail: str = ""


class Behaviour(BaseModel):
    status: Literal["working", "disagreed", "broke"]
    wrong: list[str] = []


class Quality(BaseModel):
    score: int
    reason: str
    unconfirmed: bool = False


class QualitySignals(BaseModel):
    """Seen in the built app. They never enter the quality score."""

    used_roles: bool
    scoped_by_me: bool
    used_a_hook: bool


class Scores(BaseModel):
    first_call: Validity
    after_retries: Validity | Blank
    chosen: Share | Blank
    binding: Share | Blank
    wired: Share | Blank
    parses: Share | Blank
    idempotent: RungVerdict | Blank
    behaviour: Behaviour | Blank
    untouched: RungVerdict | Blank
    same_on_the_page: RungVerdict | Blank
    quality: Quality | Blank
    signals: QualitySignals | Blank


class Attempt(BaseModel):
    """What the model answered."""

    needs_calls: bool
    """False for an arm that writes files."""
    ending: Ending
    trouble: str | None = None
    transcript: Transcript
    last_refused: list[ToolCall] = []
    """The refused calls of the last answer that had any calls."""
    refusal: Validity | None = None
    """For an arm that writes files: why they were not taken."""
    usage: Usage
    seconds: float


class Sample(BaseModel):
    """One answer to one prompt, with its scores."""

    prompt: str
    number: int
    arm: Arm
    group: Group
    pair: str | None
    calibrator: bool
    app: str
    request: str
    asked_digest: str
    """Of all that the model was given, so that an answer is never scored against another question."""
    attempt: Attempt
    run: RunResult | None = None
    """The prompt's own eval set, on the built app."""
    scores: Scores

    @property
    def key(self) -> str:
        return f"{self.arm}.{self.prompt}.{self.number}"


class Setup(BaseModel):
    """How a run was taken. Samples are pooled only if their arm and all of this agree."""

    fixture_digest: str
    commit: str | None
    is_clean: bool | None
    """With `commit`, null outside a checkout."""
    model: str
    judge: str
    retries: int
    described: bool


class BuildRun(BaseModel):
    version: Literal[1] = 1
    setup: Setup
    command: str
    planned: int
    rescored_from: str | None = None
    started_at: datetime
    finished_at: datetime | None = None


def share_of(outcomes: list[tuple[bool, str]], if_none: str) -> Share | Blank:
    """Counts outcomes. Each is whether it held, and what to say if it did not."""
    if not outcomes:
        return Blank(blank=if_none)
    wrong = [words for held, words in outcomes if not held]
    return Share(held=len(outcomes) - len(wrong), of=len(outcomes), wrong=wrong)
