"""A run as JSON: what the command line writes, the API returns and the pages show."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from blueprint.runtime.changes import Change
from chat_agent.llm.usage import Usage
from chat_agent.transcript import Transcript

CheckStatus = Literal["passed", "failed", "error"]
CaseStatus = Literal["passed", "failed", "error", "skipped"]
RunStatus = Literal["queued", "running", "passed", "failed", "error", "cancelled"]


class CheckResult(BaseModel):
    check: str
    status: CheckStatus
    detail: str
    turn: int | None = None
    """The turn that it looked at, if not the whole conversation."""
    about: str | None = None
    """What was asked, where `detail` does not say: a query's SQL."""
    key: str = ""


class Recording(Transcript):
    """Everything that one case did in one trial."""

    changes: list[Change] = []
    usage: Usage = Usage()
    seconds: float | None = None
    cut_short: str | None = None
    """Why the conversation could not be finished, when that is not the app's doing."""
    out_of_steps: str | None = None


class Trial(Recording):
    """A recording, and the verdict on it."""

    number: int = 1
    status: CaseStatus
    error: str | None = None
    """Why there is no verdict; or the fault, or lack of steps, that failed it."""
    reason: str | None = None
    """One line on why it did not pass."""
    checks: list[CheckResult] = []


class CaseResult(BaseModel):
    name: str
    role: str
    digest: str
    status: CaseStatus | None
    """None while the run has yet to decide it."""
    flaky: bool
    trials: list[Trial]


class Counts(BaseModel):
    passed: int = 0
    failed: int = 0
    error: int = 0
    skipped: int = 0


class RunResult(BaseModel):
    set: str
    name: str
    status: RunStatus
    error: str | None = None
    model: str
    judge: str | None = None
    set_digest: str
    blueprint_digest: str
    repeat: int
    started_at: datetime | None = None
    finished_at: datetime | None = None
    counts: Counts = Counts()
    pass_hat_k: dict[str, float | None] = {}
    usage: Usage = Usage()
    cases: list[CaseResult] = []


class ResultFile(BaseModel):
    version: Literal[1] = 1
    status: RunStatus
    runs: list[RunResult]
