"""A report's tables, which the terminal, the page and the JSON all show as they are."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel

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


def rate(held: int, of: int, reasons: Iterable[str]) -> Cell:
    """A cell such as `3 of 4 (75%)`. `reasons` say why samples were left out, and show if none is left."""
    return Cell(text=f"{held} of {of} ({held / of:.0%})", value=held / of) if of else blank(reasons)


def blank(reasons: Iterable[str]) -> Cell:
    """An empty cell, with the first sentence of its commonest reasons: the rest is about one sample."""
    firsts = Counter(reason.partition(". ")[0].removesuffix(".") + "." for reason in reasons)
    return Cell(blank=" ".join(reason for reason, _ in firsts.most_common(3)) or "There are no such samples.")


def scores_on(samples: Iterable[Sample], rung: str) -> tuple[list[Any], list[str]]:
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
    scores, reasons = scores_on(samples, rung)
    return rate(sum(getattr(score, key) == wanted for score in scores), len(scores), reasons)
