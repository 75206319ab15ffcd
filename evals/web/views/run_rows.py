"""A run's stored verdicts, arranged for its page."""

from dataclasses import dataclass
from typing import Any

from chat_agent.llm.usage import Usage, total_usage
from evals.results.outcomes import case_status, count_cases, is_flaky, rate_of
from evals.results.records import CaseStatus, Rate
from evals.results.stats import pass_hat_k
from evals.spec.models import Case
from evals.store.models import StoredRun, StoredTrial

_INLINE_TRIALS = 20


@dataclass
class CaseRow:
    number: int
    case: Case
    slots: list[StoredTrial | None]
    """One for each trial, empty until its result is in."""
    is_playing: bool = False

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
    def telling(self) -> StoredTrial | None:
        return next((trial for trial in self.trials if trial.status == self.status), None)

    @property
    def note(self) -> str:
        """A case that also failed on its own account, in another trial, is no knock-on failure."""
        notes = [trial.note for trial in self.trials if trial.status == "failed"]
        return notes[0] if notes and all(notes) else ""

    @property
    def rate(self) -> Rate:
        return rate_of(self.statuses)

    @property
    def is_flaky(self) -> bool:
        return is_flaky(self.statuses)


def run_rows(run: StoredRun) -> dict[str, Any]:
    total = run.case_count * run.repeat
    # Small runs carry their details; larger ones fetch each as it is opened.
    inline = total <= _INLINE_TRIALS
    stored = list(run.trials.all() if inline else run.trials.defer("trial_json"))
    rows = [CaseRow(n, case, [None] * run.repeat) for n, case in enumerate(run.eval_set.spec.cases, 1)]
    for trial in stored:
        rows[trial.position].slots[trial.number - 1] = trial
    if run.status == "running" and run.eval_set.spec.database == "shared":
        for row in [row for row in rows if row.status is None][:1]:
            row.is_playing = True
    return {
        "filters": {
            "all": rows,
            "failed": [row for row in rows if row.status == "failed"],
            "error": [row for row in rows if "error" in (row.status, *row.statuses)],
            "flaky": [row for row in rows if row.is_flaky],
        },
        "counts": count_cases(row.status for row in rows),
        "usage": total_usage(Usage(**trial.usage_json) for trial in stored),
        "done": len(stored),
        "total": total,
        # The newest result here, so that the page can ask for what came after.
        "cursor": max((trial.pk for trial in stored), default=0),
        "inline": inline,
        "rate": rate_of(status for row in rows for status in row.statuses),
        "pass_hat_k": pass_hat_k([(row.rate.passed, row.rate.judged) for row in rows], run.repeat),
    }
