"""A report, for a terminal or a pipe."""

import textwrap

from blueprint.common.console import say
from evals.build_benchmark.report import Report
from evals.build_benchmark.tables import ReportTable
from evals.results.reports.terminal import print_columns

_WIDTH = 118


def print_report(report: Report) -> None:
    for warning in report.warnings:
        say(("warning: ", "yellow"), warning)
    for section in report.sections:
        say()
        say((f"Prompts {section.fixture_digest[:12]}", "bold"))
        for line in section.runs:
            say(line)
        for warning in section.warnings:
            say(("warning: ", "yellow"), warning)
        for table in section.tables:
            _print_table(table)


def _print_table(table: ReportTable) -> None:
    say()
    say((table.title, "bold"))
    _print_aside(table.about)
    _print_aside(table.cannot_see and f"Cannot see {table.cannot_see}")
    lines = [["", *table.columns]]
    for row in table.rows:
        lines.append([row.label, *(f"[{table.reasons.index(c.blank) + 1}]" if c.blank else c.text for c in row.cells)])
    print_columns(lines)
    for number, reason in enumerate(table.reasons, 1):
        _print_aside(f"[{number}] Blank. {reason}")


def _print_aside(text: str) -> None:
    for line in textwrap.wrap(text, _WIDTH):
        say((f"  {line}", "dim"))
