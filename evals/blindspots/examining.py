"""One case whose replay passed, and what its checks make of each sabotage."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial

from blueprint.runtime.app import Caller
from blueprint.runtime.changes import Change, net_changes
from blueprint.runtime.vocabulary import Vocabulary
from blueprint.runtime.wording import quote, show_fields
from chat_agent.app_agent import brief
from evals.blindspots import remedies
from evals.blindspots.replay import Replayed, Stage
from evals.blindspots.results import Kind, Sabotage
from evals.blindspots.values import MOST_VALUES, taken_values
from evals.checks.evidence import CannotCheck, Evidence, Finding
from evals.checks.grounded import grounded_in
from evals.checks.judged import Judge
from evals.checks.query import query
from evals.checks.replies import contains
from evals.checks.sends import sends
from evals.results import CheckResult, Recording, Trial
from evals.runner.plan import Plan
from evals.scorer import Scorer, decide
from evals.spec.checks import JUDGED, Check
from evals.spec.models import Case


@dataclass
class Examined:
    plan: Plan
    judge: Judge
    case: Case
    recorded: Trial
    control: Replayed
    vocabulary: Vocabulary
    verdict: Trial = field(init=False)
    """Of the replay with no sabotage."""
    write_remedies: dict[int, list[Check]] = field(default_factory=dict)
    """By the position of each call that wrote."""

    def __post_init__(self) -> None:
        self.verdict = self._score(self.control.recording, self.control.decided | _judged(self.recorded))

    @property
    def caller(self) -> Caller:
        return Caller(self.case.role, self.control.recording.user, self.control.recording.now)

    def note_writes(self, stage: Stage) -> None:
        """Call it while the database is as the case left it."""
        for index, outcome in enumerate(self.control.outcomes):
            if changes := net_changes(outcome.events):
                self.write_remedies[index] = remedies.for_writes(changes, self.recorded.changes, stage, self.caller)

    def dropped_outbound(self) -> Iterator[Sabotage]:
        whole = self.control.recording
        for index, sent in enumerate(whole.outbound):
            without = whole.model_copy(update={"outbound": whole.outbound[:index] + whole.outbound[index + 1 :]})
            words = f"Outbound call dropped: {sent.kind} {sent.name} ({show_fields(sent.args)})"
            remedy = partial(self._first_to_tell, remedies.for_outbound(sent, whole.outbound), without)
            yield self._sabotage("outbound_dropped", words, self._judged_last(without, self.control.decided), remedy)

    def changed_values(self) -> Iterator[Sabotage]:
        whole = self.control.recording
        for taken in taken_values(whole, whole.user)[:MOST_VALUES]:
            wrong = taken.wrong(whole, self.vocabulary)
            altered = whole.model_copy(update={"messages": taken.replaced(whole, wrong)})
            again = {
                placed.key: decide(placed, partial(self._grounded, altered, placed.turn), self.judge.secrets)
                for placed in self.case.checks
                if placed.check.grounded
            }
            words = f"Value changed in the reply: {quote(taken.as_said, 80)} became {quote(wrong, 80)}"
            remedy = partial(self._first_to_tell, remedies.for_value(taken.as_said), altered)
            yield self._sabotage(
                "value_changed", words, self._judged_last(altered, self.control.decided | again), remedy
            )

    def lost_write(self, index: int, stage: Stage, later: Callable[[], Trial | None]) -> Sabotage | None:
        """None if the case ends the same without it. `later` plays on, and gives the first later case that fails."""
        lost = stage.replay(self.case, self.recorded, lost=index)
        remedy = next((check for check in self.write_remedies[index] if _fails(check, stage, self.caller)), None)
        verdict = self._judged_last(lost.recording, lost.decided)
        if verdict.status == "passed" and not remedy and _outline(lost.recording) == _outline(self.control.recording):
            return None
        if verdict.status != "failed":
            verdict = later() or verdict
        call = self.control.recording.tool_calls[index]
        words = f"Write lost: {call.tool}({show_fields(call.args)}) answered as usual, and changed nothing"
        return self._sabotage("write_lost", words, verdict, lambda: remedy)

    def without_the_judge(self, replayed: Replayed) -> Trial:
        return self._score(replayed.recording, replayed.decided | _judged(self.verdict))

    def _judged_last(self, recording: Recording, decided: Mapping[str, CheckResult]) -> Trial:
        """The judge costs money, so it is asked only if no other check has noticed."""
        judged = _judged(self.verdict)
        verdict = self._score(recording, {**decided, **judged})
        return self._score(recording, decided) if judged and verdict.status != "failed" else verdict

    def _score(self, recording: Recording, decided: Mapping[str, CheckResult]) -> Trial:
        return Scorer(self.plan.blueprint.app, self.plan.eval_set.spec, 1, self.judge).score(
            self.case, recording, decided
        )

    def _sabotage(self, kind: Kind, words: str, verdict: Trial, remedy: Callable[[], Check | None]) -> Sabotage:
        noticed = {"failed": True, "passed": False}.get(verdict.status)
        check = remedy() if noticed is False else None
        return Sabotage(
            set=self.plan.eval_set.slug,
            case=self.case.title,
            kind=kind,
            sabotage=words,
            noticed=noticed,
            detail=verdict.reason,
            check=check.as_data() if check else None,
        )

    def _first_to_tell(self, options: Iterable[Check], sabotaged: Recording) -> Check | None:
        telling = (
            each for each in options if self._holds(each, self.control.recording) and not self._holds(each, sabotaged)
        )
        return next(telling, None)

    def _holds(self, check: Check, recording: Recording) -> bool:
        if check.grounded:
            return self._grounded(recording, None).held
        evidence = Evidence(recording, recording.changes, self.plan.blueprint.app.zone)
        return (sends(check.sends, evidence) if check.sends else contains(check.expected, evidence)).held

    def _grounded(self, recording: Recording, turn: int | None) -> Finding:
        assert recording.now
        briefing = brief(self.plan.blueprint.app, self.caller, recording.now)
        return grounded_in(recording, briefing, recording.now, self.vocabulary, turn)


def _judged(trial: Trial) -> dict[str, CheckResult]:
    return {check.key: check for check in trial.checks if check.check in JUDGED and check.status == "passed"}


def _fails(check: Check, stage: Stage, caller: Caller) -> bool:
    try:
        return not query(check.expected, stage, caller).held
    except CannotCheck:
        return False


def _outline(recording: Recording) -> list[str]:
    """Which columns changed, without the ids and moments that differ from one replay to the next."""

    def columns(change: Change) -> list[str]:
        return [name for name, value in (change.new or {}).items() if (change.old or {}).get(name) != value]

    return sorted(f"{change.table} {change.op} {columns(change)}" for change in recording.changes)
