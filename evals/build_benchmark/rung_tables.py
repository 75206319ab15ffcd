"""The report's table for each rung, with a column for each pool."""

from collections.abc import Callable, Iterator
from typing import Any, get_args

from blueprint.runtime.errors import RejectionReason
from evals.build_benchmark.pools import Pool
from evals.build_benchmark.records import Blank, Sample, Validity
from evals.build_benchmark.tables import Cell, ReportRow, ReportTable, blank, count, rate

_Column = Callable[[list[Sample]], Cell]


def rung_tables(pools: list[Pool]) -> Iterator[ReportTable]:
    def table(title: str, about: str, cannot_see: str, rows: dict[str, _Column]) -> ReportTable:
        filled = [ReportRow(label=label, cells=[cell(pool.samples) for pool in pools]) for label, cell in rows.items()]
        return ReportTable(
            title=title, about=about, cannot_see=cannot_see, columns=[pool.label for pool in pools], rows=filled
        )

    def reasons(rung: str) -> dict[str, _Column]:
        scores = [getattr(sample.scores, rung) for pool in pools for sample in pool.samples]
        met = {score.reason for score in scores if isinstance(score, Validity)}
        when = "at first" if rung == "first_call" else "after retries"
        return {
            f"invalid {when}: {each}": _counting(rung, "reason", each)
            for each in get_args(RejectionReason)
            if each in met
        }

    yield table(
        "1. Selection",
        "A sample is valid if none of its calls was refused. One that never reached the model is in no denominator.",
        "whether an action's arguments are right, or whether more was done than was asked.",
        {
            "samples": lambda samples: count(len(samples)),
            "failed: never reached the model": lambda samples: count(
                len(samples) - len(_scored(samples, "first_call")[0])
            ),
            "valid on the first call": _rate_of("first_call", "status", "valid"),
            **reasons("first_call"),
            "valid after retries": _rate_of("after_retries", "status", "valid"),
            **reasons("after_retries"),
            "needed actions chosen": _share("chosen"),
            "samples that chose them all": _whole("chosen"),
        },
    )
    yield table(
        "2. Binding",
        "Each argument that the prompt expects, in the needed actions that were chosen.",
        "arguments that the request leaves open, actions that were not chosen, and whether code does what it seems to.",
        {"arguments right": _share("binding"), "samples with all of them right": _whole("binding")},
    )
    yield table(
        "3. Form",
        "Read from the answer, without running it.",
        "whether a thing is wired to the right one, or a table that is reached only through a view or a function.",
        {
            "declared things wired up": _share("wired"),
            "SQL and Python that parses": _share("parses"),
            "unchanged when applied twice": _rate_of("idempotent", "holds", True),
        },
    )
    yield table(
        "4. Behaviour",
        "The built app runs the prompt's own eval set. An answer that built no valid app counts as broke.",
        "anything that the set has no case for, and whether the app or the agent that plays it is to blame.",
        {
            **{status: _rate_of("behaviour", "status", status) for status in ("working", "disagreed", "broke")},
            "no verdict": lambda samples: count(
                len(_scored(samples, "first_call")[0]) - len(_scored(samples, "behaviour")[0])
            ),
        },
    )
    yield table(
        "Edits",
        "For edit prompts whose answer changed something.",
        "comments and layout, rows that a migration writes, and what a browser or a site's database does to an edit.",
        {
            "all else untouched": _rate_of("untouched", "holds", True, edits_only=True),
            "the page and the command agree": _rate_of("same_on_the_page", "holds", True, edits_only=True),
        },
    )


def _scored(samples: list[Sample], rung: str) -> tuple[list[Any], list[str]]:
    """The scores that count, and the reason for each that does not."""
    scores, reasons = [], []
    for score in (getattr(sample.scores, rung) for sample in samples):
        if isinstance(score, Blank):
            reasons.append(score.blank)
        elif isinstance(score, Validity) and score.status == "failed":
            reasons.append("The model was not reached.")
        else:
            scores.append(score)
    return scores, reasons


def _rate_of(rung: str, key: str, wanted: object, *, edits_only: bool = False) -> _Column:
    def cell(samples: list[Sample]) -> Cell:
        scores, reasons = _scored([each for each in samples if each.group == "edit" or not edits_only], rung)
        return rate(sum(getattr(score, key) == wanted for score in scores), len(scores), reasons)

    return cell


def _counting(rung: str, key: str, wanted: object) -> _Column:
    def cell(samples: list[Sample]) -> Cell:
        scores, reasons = _scored(samples, rung)
        return count(sum(getattr(score, key) == wanted for score in scores)) if scores else blank(reasons)

    return cell


def _share(rung: str) -> _Column:
    def cell(samples: list[Sample]) -> Cell:
        shares, reasons = _scored(samples, rung)
        return rate(sum(share.held for share in shares), sum(share.of for share in shares), reasons)

    return cell


def _whole(rung: str) -> _Column:
    return _rate_of(rung, "wrong", [])
