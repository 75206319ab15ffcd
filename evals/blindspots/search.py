"""Can these sets fail? Replays each passed case with one sabotage at a time."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial

from blueprint.runtime.databases import leased
from blueprint.runtime.errors import Cancelled, CodeError
from blueprint.runtime.vocabulary import Vocabulary
from blueprint.spec.models import Blueprint, User
from chat_agent.llm.settings import ModelChoice
from evals.blindspots.examining import Examined
from evals.blindspots.replay import Replayed, Stage
from evals.blindspots.results import BlindSpots, Sabotage, Untested
from evals.blindspots.values import MOST_VALUES, taken_values
from evals.checks.judged import Judge
from evals.estimates import JUDGE_CALL, Estimate
from evals.progress import Progress
from evals.rescore import has_same_conversation
from evals.results import CaseResult, RunResult, Trial
from evals.runner.plan import Bench, Plan
from evals.runner.setup import migrate_and_seed
from evals.spec.checks import JUDGED
from evals.spec.models import Case, EvalSet

Recorded = tuple[EvalSet, RunResult]


@dataclass
class _Played:
    """A recorded case. Those that are not examined still leave their rows for the later ones."""

    case: Case
    trial: Trial
    is_wanted: bool
    examined: Examined | None = None


def find_blind_spots(blueprint: Blueprint, runs: Sequence[Recorded], bench: Bench, progress: Progress) -> BlindSpots:
    """Raises SetupError, DatabaseUnavailable or Cancelled."""
    found, done = BlindSpots(), 0
    in_all = 2 * sum(len(run.cases) for _, run in runs)
    judge = bench.judge
    bench = replace(bench, web=replace(bench.web, offline=True), secrets=bench.secrets.with_stand_ins())

    def step(doing: str) -> None:
        nonlocal done
        if bench.cancelled.is_set():
            raise Cancelled
        progress(done := done + 1, in_all, doing)

    for eval_set, run in runs:
        played = list(_recorded_cases(eval_set, run, found))
        if any(each.is_wanted for each in played):
            plan = Plan(blueprint, _at_the_recorded_time(eval_set, played[0].trial), bench, 1)
            advance = partial(step, f"Sabotaging “{eval_set.name}”")
            sabotages = [*_on_the_record(plan, judge, played, found, advance), *_on_the_database(plan, played, advance)]
            order = {each.case.title: position for position, each in enumerate(played)}
            found.sabotages += sorted(sabotages, key=lambda each: order[each.case])
    return found


def judge_estimate(runs: Sequence[Recorded], judge: ModelChoice) -> Estimate:
    """The most that it can cost: the judge is asked only about a sabotage that no other check noticed."""
    questions = 0
    for eval_set, run in runs:
        for each in (each for each in _recorded_cases(eval_set, run, BlindSpots()) if each.is_wanted):
            trial = each.trial
            values = min(len(taken_values(trial, trial.user)), MOST_VALUES)
            sabotages = len(trial.outbound) + values + len(trial.tool_calls) * bool(trial.changes)
            questions += sabotages * sum(placed.check.kind in JUDGED for placed in each.case.checks)
    return Estimate.of(judge, questions, *JUDGE_CALL)


def _recorded_cases(eval_set: EvalSet, run: RunResult, found: BlindSpots) -> Iterator[_Played]:
    """In the order in which they ran, each with today's checks."""
    today = {case.title: case for case in eval_set.spec.cases}
    for title in today.keys() - {result.name for result in run.cases}:
        found.untested.append(Untested(set=run.set, case=title, reason="It is not in the run.", had_passed=False))
    for result in run.cases:
        case, trial = today.get(result.name), next(iter(result.trials), Trial(status="skipped"))
        if case and (reason := _why_not(case, result, trial)):
            found.untested.append(
                Untested(set=run.set, case=case.title, reason=reason, had_passed=result.status == "passed")
            )
            case = None
        if trial.messages:
            user = User.model_construct(email=trial.user) if trial.user else None
            yield _Played(
                case or Case.model_construct(name=result.name, role=result.role, user=user), trial, bool(case)
            )


def _why_not(case: Case, result: CaseResult, trial: Trial) -> str | None:
    if result.status != "passed":
        return "It did not pass."
    if not has_same_conversation(case, result, trial):
        return "Its role, messages or clock have changed since the run."
    return None


def _at_the_recorded_time(eval_set: EvalSet, first: Trial) -> EvalSet:
    return replace(eval_set, spec=eval_set.spec.model_copy(update={"now": eval_set.spec.now or first.now}))


@contextmanager
def _seeded(plan: Plan) -> Iterator[Stage]:
    with leased(plan.bench.server_url) as lease, Stage(plan, lease.create(), {}) as stage:
        migrate_and_seed(stage, plan.eval_set)
        yield stage


def _on_the_record(
    plan: Plan, judge: Judge, played: list[_Played], found: BlindSpots, advance: Callable[[], None]
) -> Iterator[Sabotage]:
    """Replays each case as it was. Only if that passes does a sabotage prove anything."""
    is_shared = plan.eval_set.spec.database == "shared"
    with _seeded(plan) as seeded:
        for each in played:
            advance()
            if not (each.is_wanted or (is_shared and each.case.role in plan.blueprint.app.roles)):
                continue
            with nullcontext(seeded) if is_shared else seeded.fork() as stage:
                _vocabulary(stage)
                control = stage.replay(each.case, each.trial)
                if not each.is_wanted:
                    continue
                examined = Examined(plan, judge, each.case, each.trial, control, _vocabulary(stage))
                if trouble := _unfaithful(examined):
                    found.untested.append(
                        Untested(set=plan.eval_set.slug, case=each.case.title, reason=trouble, had_passed=True)
                    )
                    continue
                examined.note_writes(stage)
            each.examined = examined
            found.cases_tested += 1
            yield from examined.dropped_outbound()
            yield from examined.changed_values()


def _unfaithful(examined: Examined) -> str | None:
    """A replay that does less than the run did would hide the sabotages of what it left out."""
    if examined.verdict.status != "passed":
        return f"Replayed with no sabotage, it does not pass: {examined.verdict.reason}"

    def outline(trial: Trial) -> object:
        sent, changed = (
            [(call.kind, call.name) for call in trial.outbound],
            {(row.table, row.op) for row in trial.changes},
        )
        return [call.error is None for call in trial.tool_calls], sent, changed

    if outline(examined.verdict) != outline(examined.recorded):
        return "Replayed with no sabotage, its tools do not do what they did in the run. Run the set again."
    return None


def _on_the_database(plan: Plan, played: list[_Played], advance: Callable[[], None]) -> Iterator[Sabotage]:
    is_shared = plan.eval_set.spec.database == "shared"
    writers = [position for position, each in enumerate(played) if each.examined and each.examined.write_remedies]
    if not writers:
        return
    with _seeded(plan) as seeded:
        for position, each in enumerate(played[: writers[-1] + 1]):
            advance()
            for index in each.examined.write_remedies if each.examined else ():
                with seeded.fork() as stage:
                    later = partial(_first_later_failure, played[position + 1 :] if is_shared else [], stage)
                    if each.examined and (sabotage := each.examined.lost_write(index, stage, later)):
                        yield sabotage
            if is_shared:
                _play_on(each, seeded)


def _first_later_failure(later: list[_Played], stage: Stage) -> Trial | None:
    """On a shared database the set fails just as well if it is a later case that misses the row."""
    for each in later:
        replayed = _play_on(each, stage)
        if replayed and each.examined and (verdict := each.examined.without_the_judge(replayed)).status == "failed":
            return verdict.model_copy(update={"reason": f"In the later case “{each.case.title}”: {verdict.reason}"})
    return None


def _play_on(each: _Played, stage: Stage) -> Replayed | None:
    return stage.replay(each.case, each.trial) if each.case.role in stage.spec.roles else None


def _vocabulary(stage: Stage) -> Vocabulary:
    """Read before a case too, so that it holds the values which the case overwrites."""
    try:
        return stage.vocabulary()
    except CodeError:
        return {}
