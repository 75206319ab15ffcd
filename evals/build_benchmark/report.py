"""The report on one or more runs. Every total is counted from the samples that are on disk."""

from collections.abc import Iterator, Sequence
from typing import Literal

from pydantic import BaseModel

from blueprint.common.text import plural
from chat_agent.llm.usage import total_usage
from evals.build_benchmark.pools import WORKING, Pool, pools_by_digest
from evals.build_benchmark.records import Quality
from evals.build_benchmark.score_tables import arms_table, pool_tables
from evals.build_benchmark.storage import RunFolder
from evals.build_benchmark.tables import ReportTable, rung_tables
from evals.results.reports.words import duration_in_words, usage_in_words


class Section(BaseModel):
    """The runs of one version of the prompts."""

    fixture_digest: str
    runs: list[str]
    """A line on each."""
    warnings: list[str]
    tables: list[ReportTable]


class Report(BaseModel):
    version: Literal[1] = 1
    warnings: list[str]
    sections: list[Section]


def report_on(runs: Sequence[RunFolder]) -> Report:
    by_digest = pools_by_digest(runs)
    warnings = [f"{run.name} has no finished samples." for run in runs if not run.samples]
    if len(by_digest) > 1:
        warnings.append("These runs had different prompts, so they are reported apart and cannot be compared.")
    return Report(warnings=warnings, sections=[_section(digest, pools) for digest, pools in by_digest.items()])


def _section(digest: str, pools: list[Pool]) -> Section:
    runs = list({run.path: run for pool in pools for run in pool.runs}.values())
    tables = [*rung_tables(pools), arms_table(pools), *(table for pool in pools for table in pool_tables(pool))]
    lines = [_run_in_words(run) for run in runs]
    return Section(fixture_digest=digest, runs=lines, warnings=list(_warnings(runs, pools)), tables=tables)


def _run_in_words(folder: RunFolder) -> str:
    run = folder.run
    setup = run.setup
    tree = {True: "clean", False: "with uncommitted changes", None: ""}[setup.is_clean]
    facts = [
        plural(len(folder.samples), "sample"),
        setup.model,
        f"commit {setup.commit[:7]}, {tree}" if setup.commit else "not from a checkout",
        f"re-scored from {run.rescored_from}" if run.rescored_from else "",
        duration_in_words((run.finished_at - run.started_at).total_seconds()) if run.finished_at else "",
        usage_in_words(total_usage(sample.attempt.usage for sample in folder.samples)),
    ]
    return f"{folder.name}: {' · '.join(filter(None, facts))}"


def _warnings(runs: list[RunFolder], pools: list[Pool]) -> Iterator[str]:
    for folder in runs:
        if len(folder.samples) < folder.run.planned:
            yield f"{folder.name} is not complete: it has {len(folder.samples)} of {folder.run.planned} samples."
    for pool in pools:
        if any(sample.calibrator and not WORKING.of(sample) for sample in pool.samples):
            yield f"In {pool.label}, the calibrator did not build a working app. Doubt the model or the set-up first."
        if any(isinstance(each.scores.quality, Quality) and each.scores.quality.unconfirmed for each in pool.samples):
            yield f"In {pool.label}, quality was scored by the fallback model, and is unconfirmed."
