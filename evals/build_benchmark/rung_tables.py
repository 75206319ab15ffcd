"""The report's table for each rung, with a column for each pool of samples."""

from collections.abc import Iterator
from typing import get_args

from blueprint.runtime.errors import RejectionReason
from evals.build_benchmark.pools import Pool
from evals.build_benchmark.records import Sample
from evals.build_benchmark.tables import Cell, ReportRow, ReportTable, blank, count, rate, rate_of, scores_on

_Column = dict[str, Cell]
"""One pool's cells, by the label of their row."""


def rung_tables(pools: list[Pool]) -> Iterator[ReportTable]:
    def table(title: str, about: str, cannot_see: str, columns: list[_Column]) -> ReportTable:
        rows = [ReportRow(label=label, cells=[column[label] for column in columns]) for label in columns[0]]
        labels = [pool.label for pool in pools]
        return ReportTable(title=title, about=about, cannot_see=cannot_see, columns=labels, rows=rows)

    everything = [sample for pool in pools for sample in pool.samples]
    yield table(
        "1. Selection",
        "A sample is valid if none of its calls was refused. One that never reached the model is in no denominator.",
        "whether an action's arguments are right, or whether more was done than was asked.",
        [_selection(pool.samples, everything) for pool in pools],
    )
    yield table(
        "2. Binding",
        "Each argument that the prompt expects, in the needed actions that were chosen.",
        "arguments that the request leaves open, actions that were not chosen, and whether code does what it seems to.",
        [_binding(pool.samples) for pool in pools],
    )
    yield table(
        "3. Form",
        "Read from the answer, without running it.",
        "whether a thing is wired to the right one, or a table that is reached only through a view or a function.",
        [_form(pool.samples) for pool in pools],
    )
    yield table(
        "4. Behaviour",
        "The built app runs the prompt's own eval set. An answer that built no valid app counts as broke.",
        "anything that the set has no case for, and whether the app or the agent that plays it is to blame.",
        [_behaviour(pool.samples) for pool in pools],
    )
    yield table(
        "Edits",
        "For edit prompts whose answer changed something.",
        "comments and layout, rows that a migration writes, and what a browser or a site's database does to an edit.",
        [_edits([sample for sample in pool.samples if sample.group == "edit"]) for pool in pools],
    )


def _selection(samples: list[Sample], everything: list[Sample]) -> _Column:
    return {
        "samples": count(len(samples)),
        "failed: never reached the model": count(len(samples) - _scored(samples, "first_call")),
        "valid on the first call": rate_of(samples, "first_call", "status", "valid"),
        **_by_reason(samples, everything, "first_call", "invalid at first"),
        "valid after retries": rate_of(samples, "after_retries", "status", "valid"),
        **_by_reason(samples, everything, "after_retries", "invalid after retries"),
        "needed actions chosen": _share(samples, "chosen"),
        "samples that chose them all": rate_of(samples, "chosen", "wrong", []),
    }


def _binding(samples: list[Sample]) -> _Column:
    return {
        "arguments right": _share(samples, "binding"),
        "samples with all of them right": rate_of(samples, "binding", "wrong", []),
    }


def _form(samples: list[Sample]) -> _Column:
    return {
        "declared things wired up": _share(samples, "wired"),
        "SQL and Python that parses": _share(samples, "parses"),
        "unchanged when applied twice": rate_of(samples, "idempotent", "holds", True),
    }


def _behaviour(samples: list[Sample]) -> _Column:
    rates = {status: rate_of(samples, "behaviour", "status", status) for status in ("working", "disagreed", "broke")}
    return rates | {"no verdict": count(_scored(samples, "first_call") - _scored(samples, "behaviour"))}


def _edits(samples: list[Sample]) -> _Column:
    return {
        "all else untouched": rate_of(samples, "untouched", "holds", True),
        "the page and the command agree": rate_of(samples, "same_on_the_page", "holds", True),
    }


def _by_reason(samples: list[Sample], everything: list[Sample], rung: str, label: str) -> _Column:
    """A row for each reason for a refusal that any pool met."""
    met = {score.reason for score in scores_on(everything, rung)[0]}
    scores, why_blank = scores_on(samples, rung)
    own = [score.reason for score in scores]
    reasons = [reason for reason in get_args(RejectionReason) if reason in met]
    return {f"{label}: {reason}": count(own.count(reason)) if own else blank(why_blank) for reason in reasons}


def _scored(samples: list[Sample], rung: str) -> int:
    return len(scores_on(samples, rung)[0])


def _share(samples: list[Sample], rung: str) -> Cell:
    shares, reasons = scores_on(samples, rung)
    return rate(sum(share.held for share in shares), sum(share.of for share in shares), reasons)
