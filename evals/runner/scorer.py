"""The one place where a recording becomes a verdict."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from blueprint.runtime.secrets import Secrets
from blueprint.spec.models import AppFile
from chat_agent.llm.types import Meter
from evals.checks import replies
from evals.checks.database.reading import require_tables
from evals.checks.evidence import CannotCheck, Evidence, Finding
from evals.checks.judged import Judge
from evals.checks.kinds import calls, sends
from evals.checks.kinds.only_changes import only_changes
from evals.results.records import CheckResult, Recording, Trial
from evals.runner import accidents, knock_on
from evals.runner.unanswered import withhold_verdict_if_unanswered
from evals.spec.checks import JUDGED, NEEDS_DATABASE, CallPattern, Check, SendPattern
from evals.spec.models import Case, PlacedCheck, SetSpec
from evals.spec.patterns import slip_in_a_ban

_FROM_THE_RECORDING: dict[str, Callable[[Any, Evidence], Finding]] = {
    "contains": replies.contains,
    "not_contains": replies.not_contains,
    "matches": replies.matches,
    "not_matches": replies.not_matches,
    "calls": calls.calls,
    "not_calls": calls.not_calls,
    "sends": sends.sends,
    "not_sends": sends.not_sends,
    "only_changes": only_changes,
}


def decide(placed: PlacedCheck, look: Callable[[], Finding], secrets: Secrets) -> CheckResult:
    found: dict[str, Any]
    try:
        finding = look()
        found = {"status": "passed" if finding.held else "failed", "detail": finding.detail}
        found |= {"invented": list(finding.invented), "unconfirmed": finding.unconfirmed}
    except CannotCheck as error:
        found = {"status": "error", "detail": str(error), "raw_answer": error.raw_answer}
    masked = {name: secrets.mask(value) for name, value in (found | {"about": _about(placed.check)}).items()}
    return CheckResult(
        **masked | {"status": found["status"]}, check=placed.check.kind, turn=placed.turn, key=placed.key
    )


def conclude(
    trial: Trial, *, doubt_of_a_pass: str | None = None, doubt_of_a_failure: str | None = None, note: str | None = None
) -> None:
    """Gives a checked trial its status. What is in doubt is no verdict. A failure carries the `note`."""
    faults = [f"The tool {call.tool} broke: {call.error}" for call in trial.tool_calls if call.fault]
    breakdown = faults[0] if faults else trial.out_of_steps
    if failure := breakdown or _first_detail(trial.checks, "failed"):
        if doubt_of_a_failure:
            trial.error = f"{doubt_of_a_failure} What went wrong: {failure}"
        else:
            trial.status, trial.error, trial.reason, trial.note = "failed", breakdown, failure, note
    elif doubt_of_a_pass:
        trial.error = doubt_of_a_pass
    elif undecided := _first_detail(trial.checks, "error"):
        trial.error = f"A check could not run: {undecided}"
    else:
        trial.status, trial.unconfirmed = "passed", any(check.unconfirmed for check in trial.checks)


class Scorer:
    """Scores one trial. On a shared database give it the cases in order: trouble in one casts doubt on later ones."""

    def __init__(self, app: AppFile, spec: SetSpec, trial_number: int, judge: Judge) -> None:
        self._app = app
        self._shares_database = spec.database == "shared"
        self._number = trial_number
        self._judge = judge
        self._first_cut_short: str | None = None
        self._knock_on_note: str | None = None

    def score(self, case: Case, recording: Recording, decided: Mapping[str, CheckResult]) -> Trial:
        """`decided` holds, by key, the results of checks that are not to be run here."""
        raw = {name: getattr(recording, name) for name in Recording.model_fields}
        trial = Trial(**raw, number=self._number, status="error", error=recording.cut_short)
        if not recording.cut_short:
            meter = Meter(self._judge.cancelled, recording.usage, self._judge.spent)
            trial.checks = [
                decided.get(placed.key)
                or decide(placed, partial(self._look, case, placed, recording, meter), self._judge.secrets)
                for placed in case.checks
            ]
            trial.usage = meter.usage
            conclude(
                trial,
                doubt_of_a_pass=accidents.doubt_of_a_pass(case, trial, self._app),
                doubt_of_a_failure=accidents.doubt_of_a_failure(case, trial, self._app) or self._knock_on_doubt(),
                note=self._knock_on_note,
            )
        withhold_verdict_if_unanswered(trial, self._app)
        trial.reason = trial.reason or trial.error
        if self._shares_database:
            self._remember(case, trial)
        return trial

    def note_cut_short(self, title: str) -> None:
        if self._shares_database:
            self._first_cut_short = self._first_cut_short or title

    def _look(self, case: Case, placed: PlacedCheck, recording: Recording, meter: Meter) -> Finding:
        check = placed.check
        transcript = recording if placed.turn is None else recording.only_turn(placed.turn)
        if not transcript.messages:
            raise CannotCheck(f"the conversation ended before turn {placed.turn}")
        if check.kind in NEEDS_DATABASE:
            raise CannotCheck(f"this `{check.kind}` check is new or changed and needs the database, so it needs a run")
        if check.only_changes and recording.tables is not None:
            # A table that the case dropped is among its changes.
            require_tables(check.only_changes, [*recording.tables, *{change.table for change in recording.changes}])
        evidence = Evidence(transcript, recording.changes_in(placed.turn), self._app.zone)
        if check.kind in JUDGED:
            return self._judge.decide(check, evidence, _setting(case, recording), meter)
        finding = _FROM_THE_RECORDING[check.kind](_masked(check.expected, self._judge.secrets), evidence)
        slip = finding.held and slip_in_a_ban(check, self._app, transcript.tool_calls)
        if slip:
            raise CannotCheck(f"it forbids something that cannot happen. {slip}")
        return finding

    def _knock_on_doubt(self) -> str | None:
        if self._first_cut_short:
            earlier = f"the earlier case “{self._first_cut_short}” was cut short on this database"
            return f"No verdict, because {earlier}, so this may be a knock-on failure."
        return None

    def _remember(self, case: Case, trial: Trial) -> None:
        lost_a_write = accidents.stopped_from_outside(case, trial, self._app) and knock_on.writes(
            case, trial, self._app
        )
        if trial.cut_short or lost_a_write:
            self.note_cut_short(case.title)
        if trial.status != "passed" and not self._knock_on_note and knock_on.writes(case, trial, self._app):
            ended = "failed" if trial.status == "failed" else "had no verdict"
            self._knock_on_note = (
                f"This may be a knock-on failure: the earlier case “{case.title}” writes, and {ended}."
            )


def _masked(expected: Any, secrets: Secrets) -> Any:
    """The recording is masked, so a check that names a secret has to look for the mask."""
    if isinstance(expected, CallPattern | SendPattern):
        return expected.model_copy(update={"args": secrets.mask(expected.args)})
    return secrets.mask(expected)


def _setting(case: Case, recording: Recording) -> str:
    user = f"The user has the role {case.role}" + (
        f", and is signed in as {recording.user}." if recording.user else "."
    )
    return f"{user} It is {recording.now:%A %Y-%m-%d %H:%M}." if recording.now else user


def _about(check: Check) -> str | None:
    if check.query:
        return check.query.sql.strip()
    if check.score:
        return check.score.criteria
    return str(check.expected) if check.kind in JUDGED else None


def _first_detail(checks: list[CheckResult], status: str) -> str | None:
    return next((check.detail for check in checks if check.status == status), None)
