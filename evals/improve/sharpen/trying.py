"""Runs the evals on edited instructions, within a budget."""

import threading
from dataclasses import dataclass, replace
from typing import Literal

from blueprint.runtime.errors import Cancelled
from evals.improve.sharpen.lines import Edits, Instructions
from evals.improve.suites import Suite
from evals.results.outcomes import why_not_passed
from evals.results.records import RunResult, Trial
from evals.runner.progress import Progress
from evals.targets.environment import RunEnvironment

_ERRORS_BEFORE_DOUBT = 3


class OutOfBudget(Exception):
    pass


class Outage(Exception):
    """Even instructions that were green now have no verdict."""


@dataclass(frozen=True)
class EditOutcome:
    status: Literal["passed", "failed", "error"]
    reason: str = ""

    @property
    def is_green(self) -> bool:
        return self.status == "passed"


class _StopEarly(threading.Event):
    """Ends one run without ending the work that it is part of. It is only ever polled."""

    def __init__(self, whole: threading.Event) -> None:
        super().__init__()
        self._whole = whole

    def is_set(self) -> bool:
        return super().is_set() or self._whole.is_set()


class EditTester:
    """Runs the suite with some lines edited, and remembers each outcome."""

    def __init__(self, suite: Suite, environment: RunEnvironment, budget: int, progress: Progress) -> None:
        self.instructions = Instructions(suite.instructions)
        self.doing = "Checking that the evals are green"
        self.runs = 0
        """A pass over the sets counts one, and a confirmation one for each of its repeats."""
        self.reserve = 0
        """Of the budget, what is kept back for a confirmation."""
        self._suite = suite
        self._environment = environment
        self._budget = budget
        self._progress = progress
        self._known: dict[tuple[frozenset[object], int], EditOutcome] = {}
        self._last_green: Edits = {}
        self._errors_in_a_row = 0

    def verdict(self, edits: Edits, repeats: int = 1) -> EditOutcome:
        """Raises OutOfBudget, Outage or Cancelled."""
        key = frozenset(edits.items())
        once = self._known.get((key, 1))
        if once and once.status == "failed":
            # What failed once would not pass every one of several trials either.
            return once
        if (key, repeats) in self._known:
            return self._known[key, repeats]
        found = self._known[key, repeats] = self._run(edits, repeats)
        self._errors_in_a_row = self._errors_in_a_row + 1 if found.status == "error" else 0
        if found.is_green:
            self._last_green = dict(edits)
        if self._errors_in_a_row == _ERRORS_BEFORE_DOUBT:
            # If what was green has no verdict now, the edits are not the cause.
            probe = self._run(self._last_green, 1)
            if probe.status == "error":
                raise Outage(probe.reason)
            self._errors_in_a_row = 0
        return found

    def _run(self, edits: Edits, repeats: int) -> EditOutcome:
        if self.runs + repeats + self.reserve > self._budget:
            raise OutOfBudget
        self._progress(self.runs, self._budget, self.doing)
        self.runs += repeats
        stop = _StopEarly(self._environment.cancelled)

        def stop_unless_green(trial: Trial) -> None:
            if trial.status != "passed":
                stop.set()

        suite = self._suite.with_instructions(self.instructions.edited(edits)) if edits else self._suite
        for run in suite.runs(replace(self._environment, cancelled=stop), repeats, stop_unless_green):
            if self._environment.cancelled.is_set():
                raise Cancelled
            if run.status != "passed" or run.unconfirmed:
                return _not_green(run)
        return EditOutcome("passed")


def _not_green(run: RunResult) -> EditOutcome:
    if run.status == "passed":
        doubt = "passes only on the fallback model's judgement, which is not confirmed."
        return EditOutcome("error", f"`{run.set}` {doubt}")
    trials = [(case.name, trial) for case in run.cases for trial in case.trials]
    for status in ("failed", "error"):
        for name, trial in trials:
            if trial.status == status:
                return EditOutcome(status, f"{run.set} / {name}: {trial.reason}")
    return EditOutcome("error", f"{run.set}: {why_not_passed(run, run.cases[0])}")
