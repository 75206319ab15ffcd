"""A run as it happens: a live bar in a terminal, and plain lines in a pipe."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from blueprint.site.console import console, say
from blueprint.spec.text import plural
from evals.reports.words import counts_in_words, duration_in_words, usage_in_words
from evals.results import RunResult, Trial
from evals.runner.trial import OnResult
from evals.spec.models import EvalSet

STYLES = {"passed": "green", "failed": "bold red", "error": "yellow", "skipped": "dim", "cancelled": "yellow"}


@contextmanager
def live_report(eval_set: EvalSet, repeat: int, model: str) -> Iterator[OnResult]:
    cases = eval_set.spec.cases
    trials = f" × {repeat} trials" if repeat > 1 else ""
    say((eval_set.name, "bold"), (f" ({eval_set.slug}): {plural(len(cases), 'case')}{trials} on {model}", "dim"))
    columns = SpinnerColumn(), TextColumn("Running"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    progress = Progress(*columns, console=console, transient=True)
    bar = progress.add_task("", total=len(cases) * repeat)

    def report(position: int, trial: Trial) -> None:
        print_trial(cases[position].title, trial, repeat)
        progress.advance(bar)

    if console.is_terminal:
        with progress:
            yield report
    else:
        yield report


def print_trial(name: str, trial: Trial, repeat: int) -> None:
    say((f"  {trial.status:<8}", STYLES[trial.status]), name, (f" (trial {trial.number})" if repeat > 1 else "", "dim"))
    lines = [trial.reason] if trial.reason else []
    for check in trial.checks:
        if check.status != "passed" and check.detail not in (trial.reason or ""):
            lines.append(check.detail)
    for line in lines:
        say(" " * 10, line)


def print_summary(run: RunResult) -> None:
    if run.error:
        say(("  error   ", STYLES["error"]), run.error)
    parts = [counts_in_words(run.counts), usage_in_words(run.usage)]
    if run.started_at and run.finished_at:
        parts.insert(1, duration_in_words((run.finished_at - run.started_at).total_seconds()))
    say((f"{run.set}: {run.status.upper()}", STYLES.get(run.status, "")), " · ", " · ".join(filter(None, parts)))
    say()
