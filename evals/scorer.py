"""The one place where a recording becomes a verdict."""

from collections.abc import Callable, Mapping
from typing import Any

from blueprint.spec.models import AppFile
from evals.checks import calls, replies, sends
from evals.checks.evidence import CannotCheck, Evidence, Finding
from evals.results import CheckResult, Recording, Trial
from evals.spec.models import Case, PlacedCheck

_FROM_THE_RECORDING: dict[str, Callable[[Any, Evidence], Finding]] = {
    "contains": replies.contains,
    "not_contains": replies.not_contains,
    "matches": replies.matches,
    "not_matches": replies.not_matches,
    "calls": calls.calls,
    "not_calls": calls.not_calls,
    "sends": sends.sends,
    "not_sends": sends.not_sends,
}


def decide(placed: PlacedCheck, look: Callable[[], Finding]) -> CheckResult:
    about: dict[str, Any] = {"check": placed.check.kind, "turn": placed.turn, "key": placed.key}
    if placed.check.query:
        about["about"] = placed.check.query.sql.strip()
    try:
        finding = look()
    except CannotCheck as error:
        return CheckResult(status="error", detail=str(error), **about)
    return CheckResult(status="passed" if finding.held else "failed", detail=finding.detail, **about)


class Scorer:
    """Scores one trial's cases, in order: an outage in one casts doubt on those after it."""

    def __init__(self, app: AppFile, trial_number: int) -> None:
        self._app = app
        self._number = trial_number
        self._first_cut_short: str | None = None

    def score(self, case: Case, recording: Recording, decided: Mapping[str, CheckResult]) -> Trial:
        """`decided` holds, by key, the checks that needed the database and so were run on the spot."""
        trial = Trial(**dict(recording), number=self._number, status="passed")
        if recording.cut_short:
            self._first_cut_short = self._first_cut_short or case.title
            trial.status, trial.error, trial.reason = "error", recording.cut_short, recording.cut_short
            return trial
        trial.checks = [decided.get(placed.key) or self._check(placed, recording) for placed in case.checks]
        faults = [f"The tool {call.tool} broke: {call.error}" for call in recording.tool_calls if call.fault]
        breakdown = faults[0] if faults else recording.out_of_steps
        if failure := breakdown or _first_detail(trial.checks, "failed"):
            if doubt := self._doubt(recording):
                trial.status, trial.error = "error", f"{doubt} What went wrong: {failure}"
            else:
                trial.status, trial.error, trial.reason = "failed", breakdown, failure
        elif undecided := _first_detail(trial.checks, "error"):
            trial.status, trial.error = "error", f"A check could not run: {undecided}"
        trial.reason = trial.reason or trial.error
        return trial

    def _check(self, placed: PlacedCheck, recording: Recording) -> CheckResult:
        def look() -> Finding:
            transcript = recording if placed.turn is None else recording.only_turn(placed.turn)
            if not transcript.messages:
                raise CannotCheck(f"the conversation ended before turn {placed.turn}")
            return _FROM_THE_RECORDING[placed.check.kind](placed.check.expected, Evidence(transcript, self._app.zone))

        return decide(placed, look)

    def _doubt(self, recording: Recording) -> str | None:
        """A reason not to blame the app for a failure."""
        for request in recording.http:
            if request.met_outage:
                met = request.error or f"HTTP {request.status}"
                return f"No verdict, because {request.method} {request.url} met an outage ({met})."
        if self._first_cut_short:
            return f"No verdict, because the earlier case “{self._first_cut_short}” was cut short on this database."
        return None


def _first_detail(checks: list[CheckResult], status: str) -> str | None:
    return next((check.detail for check in checks if check.status == status), None)
