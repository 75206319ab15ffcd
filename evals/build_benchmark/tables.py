"""A report's tables, which the terminal, the page and the JSON all show as they are, and the one for each rung."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any, get_args

from pydantic import BaseModel

from blueprint.runtime.errors import RejectionReason
from evals.build_benchmark.pools import Pool
from evals.build_benchmark.records import Blank, Sample, Validity


class Cell(BaseModel):
    text: str = ""
    value: float | None = None
    blank: str | None = None
    """Why there is no value."""
    run: str | None = None
    sample: str | None = None
    """With `run`, the sample that the cell is about."""


class ReportRow(BaseModel):
    label: str
    cells: list[Cell]


class ReportTable(BaseModel):
    title: str
    about: str = ""
    cannot_see: str = ""
    columns: list[str]
    rows: list[ReportRow]

    @property
    def reasons(self) -> list[str]:
        """Why cells are blank, each reason once. A cell refers to one by its place here."""
        return list(dict.fromkeys(cell.blank for row in self.rows for cell in row.cells if cell.blank))


def count(number: int) -> Cell:
    return Cell(text=f"{number:,}", value=number)


def blank(reasons: Iterable[str]) -> Cell:
    """An empty cell, with the first sentence of its commonest reasons: the rest is about one sample."""
    firsts = Counter(reason.partition(". ")[0].removesuffix(".") + "." for reason in reasons)
    return Cell(blank=" ".join(reason for reason, _ in firsts.most_common(3)) or "There are no such samples.")


def _scores_on(samples: Iterable[Sample], rung: str) -> tuple[list[Any], list[str]]:
    """The scores that count, and the reason for each that does not. `rung` is a field of `Scores`."""
    scores = []
    reasons = []
    for sample in samples:
        score = getattr(sample.scores, rung)
        if isinstance(score, Blank):
            reasons.append(score.blank)
        elif isinstance(score, Validity) and score.status == "failed":
            reasons.append("The model was not reached.")
        else:
            scores.append(score)
    return scores, reasons


def rate_of(samples: Iterable[Sample], rung: str, key: str, wanted: object) -> Cell:
    """How many of the scores on that rung have `wanted` as their `key`."""
    scores, reasons = _scores_on(samples, rung)
    return _rate(sum(getattr(score, key) == wanted for score in scores), len(scores), reasons)


def rung_tables(pools: list[Pool]) -> Iterator[ReportTable]:
    """Each has a column for each pool."""
    everything = [sample for pool in pools for sample in pool.samples]

    def table(title: str, about: str, cannot_see: str, cells: Callable[[list[Sample]], dict[str, Cell]]) -> ReportTable:
        columns = [cells(pool.samples) for pool in pools]
        rows = [ReportRow(label=label, cells=[column[label] for column in columns]) for label in columns[0]]
        labels = [pool.label for pool in pools]
        return ReportTable(title=title, about=about, cannot_see=cannot_see, columns=labels, rows=rows)

    yield table(
        "1. Selection",
        "A sample is valid if none of its calls was refused. One that never reached the model is in no denominator.",
        "whether an action's arguments are right, or whether more was done than was asked.",
        lambda samples: {
            "samples": count(len(samples)),
            "failed: never reached the model": count(len(samples) - _scored(samples, "first_call")),
            "valid on the first call": rate_of(samples, "first_call", "status", "valid"),
            **_by_reason(samples, everything, "first_call", "invalid at first"),
            "valid after retries": rate_of(samples, "after_retries", "status", "valid"),
            **_by_reason(samples, everything, "after_retries", "invalid after retries"),
            "needed actions chosen": _share(samples, "chosen"),
            "samples that chose them all": rate_of(samples, "chosen", "wrong", []),
        },
    )
    yield table(
        "2. Binding",
        "Each argument that the prompt expects, in the needed actions that were chosen.",
        "arguments that the request leaves open, actions that were not chosen, and whether code does what it seems to.",
        lambda samples: {
            "arguments right": _share(samples, "binding"),
            "samples with all of them right": rate_of(samples, "binding", "wrong", []),
        },
    )
    yield table(
        "3. Form",
        "Read from the answer, without running it.",
        "whether a thing is wired to the right one, or a table that is reached only through a view or a function.",
        lambda samples: {
            "declared things wired up": _share(samples, "wired"),
            "SQL and Python that parses": _share(samples, "parses"),
            "unchanged when applied twice": rate_of(samples, "idempotent", "holds", True),
        },
    )
    yield table(
        "4. Behaviour",
        "The built app runs the prompt's own eval set. An answer that built no valid app counts as broke.",
        "anything that the set has no case for, and whether the app or the agent that plays it is to blame.",
        lambda samples: {
            **{each: rate_of(samples, "behaviour", "status", each) for each in ("working", "disagreed", "broke")},
            "no verdict": count(_scored(samples, "first_call") - _scored(samples, "behaviour")),
        },
    )
    yield table(
        "Edits",
        "For edit prompts whose answer changed something.",
        "comments and layout, rows that a migration writes, and what a browser or a site's database does to an edit.",
        _edits,
    )


def _edits(samples: list[Sample]) -> dict[str, Cell]:
    edits = [sample for sample in samples if sample.group == "edit"]
    return {
        "all else untouched": rate_of(edits, "untouched", "holds", True),
        "the page and the command agree": rate_of(edits, "same_on_the_page", "holds", True),
    }


def _by_reason(samples: list[Sample], everything: list[Sample], rung: str, label: str) -> dict[str, Cell]:
    """A row for each reason for a refusal that any pool met."""
    met = {score.reason for score in _scores_on(everything, rung)[0]}
    scores, why_blank = _scores_on(samples, rung)
    own = [score.reason for score in scores]
    reasons = [reason for reason in get_args(RejectionReason) if reason in met]
    return {f"{label}: {reason}": count(own.count(reason)) if own else blank(why_blank) for reason in reasons}


def _scored(samples: list[Sample], rung: str) -> int:
    return len(_scores_on(samples, rung)[0])


def _share(samples: list[Sample], rung: str) -> Cell:
    shares, reasons = _scores_on(samples, rung)
    return _rate(sum(share.held for share in shares), sum(share.of for share in shares), reasons)


def _rate(held: int, of: int, reasons: Iterable[str]) -> Cell:
    """A cell such as `3 of 4 (75%)`. `reasons` say why samples were left out, and show if none is left."""
    return Cell(text=f"{held} of {of} ({held / of:.0%})", value=held / of) if of else blank(reasons)
