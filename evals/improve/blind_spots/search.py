"""Can these sets fail? Replays each passed case with one sabotage at a time."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from blueprint.runtime.changes.vocabulary import Vocabulary
from blueprint.runtime.errors import Cancelled, CodeError
from blueprint.runtime.postgres.databases import leased
from blueprint.spec.models import Blueprint, User
from chat_agent.llm.settings import ModelChoice
from evals.improve.blind_spots.aliases import Aliases
from evals.improve.blind_spots.examining import Examined
from evals.improve.blind_spots.replay import Replayed, Stage, can_be_replayed
from evals.improve.blind_spots.results import BlindSpots, Sabotage, Untested
from evals.improve.blind_spots.values import MOST_JUDGED_VALUES, taken_values
from evals.judge.judge import Judge
from evals.results.estimates import JUDGE_CALL, Estimate
from evals.results.records import CaseResult, RunResult, Trial
from evals.results.run_setup import what_has_changed
from evals.runner.progress import Progress
from evals.runner.rescore import has_same_conversation
from evals.spec.clock_uses import reads_the_clock
from evals.spec.models import Case, EvalSet
from evals.targets.environment import RunEnvironment, RunPlan
from evals.targets.seeding import migrate_and_seed, trial_database

Recorded = tuple[EvalSet, RunResult]


@dataclass
class _Played:
    """A recorded case. Those that are not examined still leave their rows for the later ones."""

    case: Case
    trial: Trial
    is_wanted: bool
    examined: Examined | None = None


def find_blind_spots(
    blueprint: Blueprint, runs: Sequence[Recorded], environment: RunEnvironment, progress: Progress
) -> BlindSpots:
    """Raises SetupError, DatabaseUnavailable or Cancelled."""
    found, done = BlindSpots(), 0
    in_all = 2 * sum(len(run.cases) for _, run in runs)
    judge = environment.judge
    environment = replace(
        environment, web=replace(environment.web, offline=True), secrets=environment.secrets.with_stand_ins()
    )

    def step(doing: str) -> None:
        nonlocal done
        if environment.cancelled.is_set():
            raise Cancelled
        progress(done := done + 1, in_all, doing)

    for eval_set, run in runs:
        if change := what_has_changed(run, blueprint, eval_set):
            found.outdated.append(f"{change}, so the run of “{eval_set.name}” is outdated. Run the set again.")
        played = list(_recorded_cases(eval_set, run, found))
        if any(each.is_wanted for each in played):
            plan = RunPlan(blueprint, eval_set, environment, 1)
            progress(done, in_all, f"Replaying “{eval_set.name}”")
            advance = partial(step, f"Sabotaging “{eval_set.name}”")
            seed = _examine(plan, run, judge, played, found)
            sabotages: list[Sabotage] = []
            for each in played:
                advance()
                if each.examined:
                    sabotages += [*each.examined.dropped_outbound(), *each.examined.changed_values()]
            if any(each.examined and each.examined.write_remedies for each in played):
                with seed() as seeded:
                    sabotages += _on_the_database(plan, seeded, played, advance)
            order = {each.case.title: position for position, each in enumerate(played)}
            found.sabotages += sorted(sabotages, key=lambda each: order[each.case])
    return found


def judge_estimate(runs: Sequence[Recorded], judge: ModelChoice) -> Estimate:
    """The most that it can cost: the judge is asked only about a sabotage that no other check noticed."""
    questions = 0
    for eval_set, run in runs:
        for each in (each for each in _recorded_cases(eval_set, run, BlindSpots()) if each.is_wanted):
            trial = each.trial
            values = min(len(taken_values(trial, trial.user)), MOST_JUDGED_VALUES)
            sabotages = len(trial.outbound) + values + len(trial.tool_calls) * bool(trial.changes)
            questions += sabotages * sum(placed.check.needs_judge for placed in each.case.checks)
    return Estimate.of(judge, questions, *JUDGE_CALL)


def _recorded_cases(eval_set: EvalSet, run: RunResult, found: BlindSpots) -> Iterator[_Played]:
    """In the order in which they ran, each with today's checks."""
    names = {result.name for result in run.cases}
    today = {case.title: case for case in eval_set.spec.cases}
    new = [case for case in eval_set.spec.cases if case.title not in names]
    for result in run.cases:
        case, trial = today.get(result.name), next(iter(result.trials), Trial(status="skipped"))
        renamed = [each for each in new if each.script_digest == result.script_digest]
        if not case and renamed:
            new.remove(case := renamed[0])
        if case and (reason := _why_not(case, result, trial)):
            found.untested.append(
                Untested(set=run.set, case=case.title, reason=reason, had_passed=result.status == "passed")
            )
            case = None
        if trial.messages and can_be_replayed(trial):
            user = User.model_construct(email=trial.user) if trial.user else None
            played = case or Case.model_construct(name=result.name, role=result.role, user=user)
            pinned = None if _was_on_the_real_clock(trial, run) else trial.now or played.now
            yield _Played(played.model_copy(update={"now": pinned}), trial, bool(case))
    for each in new:
        found.untested.append(Untested(set=run.set, case=each.title, reason="It is not in the run."))


def _why_not(case: Case, result: CaseResult, trial: Trial) -> str | None:
    if result.status == "skipped":
        return "It was never played."
    if result.status != "passed":
        return "It did not pass."
    if not has_same_conversation(case, result, trial):
        return "Its role, messages or clock have changed since the run."
    if not can_be_replayed(trial):
        return "Its recording is not whole. Run the set again."
    return None


def _was_on_the_real_clock(trial: Trial, run: RunResult) -> bool:
    start, now, end = run.started_at, trial.now, run.finished_at
    return bool(start and now and end and start.tzinfo and now.tzinfo and end.tzinfo and start <= now <= end)


@contextmanager
def _seeded(plan: RunPlan, aliases: Aliases, clock: datetime | None) -> Iterator[Stage]:
    with (
        leased(plan.environment.server_url) as lease,
        Stage(plan, trial_database(plan, lease), aliases.copy(), clock) as stage,
    ):
        migrate_and_seed(stage, plan.eval_set)
        yield stage


def _examine(
    plan: RunPlan, run: RunResult, judge: Judge, played: list[_Played], found: BlindSpots
) -> Callable[[], AbstractContextManager[Stage]]:
    """Only if a case replays as it was does a sabotage prove anything. Gives the start from which most of them did."""
    clocks = [run.started_at if run.started_at and run.started_at.tzinfo else None]
    # Unpinned, Postgres's now() is not set back, so an app that compares it with `:now` needs the real clock.
    if clocks[0] and reads_the_clock(plan.blueprint) and not all(each.case.now for each in played):
        clocks.append(None)
    attempts = []
    for clock in clocks:
        seed = partial(_seeded, plan, Aliases(), clock)
        with seed() as seeded:
            replays = list(_controls(plan, seeded, judge, played))
        attempts.append((sum(bool(trouble) for _, _, trouble in replays), replays, seed))
        if not attempts[-1][0]:
            break
    _, replays, seed = min(attempts, key=lambda attempt: attempt[0])
    for each, examined, trouble in replays:
        if trouble:
            found.untested.append(Untested(set=run.set, case=each.case.title, reason=trouble, had_passed=True))
        else:
            each.examined = examined
            found.cases_tested += 1
    return seed


def _controls(
    plan: RunPlan, seeded: Stage, judge: Judge, played: list[_Played]
) -> Iterator[tuple[_Played, Examined, str | None]]:
    """Each wanted case with no sabotage, and how that differs from the run."""
    is_shared = plan.eval_set.spec.database == "shared"
    for each in played:
        if plan.environment.cancelled.is_set():
            raise Cancelled
        if not (each.is_wanted or (is_shared and each.case.role in plan.blueprint.app.roles)):
            continue
        with nullcontext(seeded) if is_shared else seeded.fork() as stage:
            _vocabulary(stage)
            control = stage.replay(each.case, each.trial)
            if not each.is_wanted:
                continue
            examined = Examined(plan, judge, each.case, each.trial, control, _vocabulary(stage))
            if not (trouble := examined.unfaithful()):
                examined.note_writes(stage)
        yield each, examined, trouble


def _on_the_database(
    plan: RunPlan, seeded: Stage, played: list[_Played], advance: Callable[[], None]
) -> Iterator[Sabotage]:
    is_shared = plan.eval_set.spec.database == "shared"
    writers = [position for position, each in enumerate(played) if each.examined and each.examined.write_remedies]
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
    undecided = None
    for each in later:
        replayed = _play_on(each, stage)
        if replayed and each.examined and (verdict := each.examined.without_the_judge(replayed)).status != "passed":
            verdict.reason = f"In the later case “{each.case.title}”: {verdict.reason}"
            if verdict.status == "failed":
                return verdict
            undecided = undecided or verdict
    return undecided


def _play_on(each: _Played, stage: Stage) -> Replayed | None:
    return stage.replay(each.case, each.trial) if each.case.role in stage.spec.roles else None


def _vocabulary(stage: Stage) -> Vocabulary:
    """Read before a case too, so that it holds the values which the case overwrites."""
    try:
        return stage.vocabulary()
    except CodeError:
        return {}
