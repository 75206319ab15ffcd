"""A run's stored verdicts, arranged for its page."""

from dataclasses import dataclass

from chat_agent.llm.usage import Usage, total_usage
from evals.models import StoredRun, StoredTrial
from evals.outcomes import case_status, count_cases
from evals.results import CaseStatus, Counts
from evals.spec.models import Case

_INLINE_TRIALS = 40


@dataclass(frozen=True)
class CaseRow:
    number: int
    case: Case
    slots: list[StoredTrial | None]
    """One for each trial, empty until its result is in."""

    @property
    def trials(self) -> list[StoredTrial]:
        return [trial for trial in self.slots if trial]

    @property
    def statuses(self) -> list[CaseStatus]:
        return [trial.status for trial in self.trials]  # type: ignore[misc]

    @property
    def status(self) -> CaseStatus | None:
        return case_status(self.statuses, len(self.slots))

    @property
    def reason(self) -> str:
        return next((trial.reason for trial in self.trials if trial.status == self.status), "")


@dataclass(frozen=True)
class RunRows:
    rows: list[CaseRow]
    counts: Counts
    usage: Usage
    done: int
    total: int
    cursor: int
    """The newest result here, so that the page can ask for what came after."""
    inline: bool
    """Small runs carry their details; larger ones fetch each as it is opened."""


def run_rows(run: StoredRun) -> RunRows:
    total = run.revision.case_count * run.repeat
    inline = total <= _INLINE_TRIALS
    stored = list(run.trials.all() if inline else run.trials.defer("trial_json"))
    rows = [CaseRow(n, case, [None] * run.repeat) for n, case in enumerate(run.revision.eval_set.spec.cases, 1)]
    for trial in stored:
        rows[trial.position].slots[trial.number - 1] = trial
    return RunRows(
        rows=rows,
        counts=count_cases(row.status for row in rows),
        usage=total_usage(Usage(**trial.usage_json) for trial in stored),
        done=len(stored),
        total=total,
        cursor=max((trial.pk for trial in stored), default=0),
        inline=inline,
    )
