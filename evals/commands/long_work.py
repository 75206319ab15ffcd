"""What the commands that take a while share: saying the likely cost first, and showing progress."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer
from rich import progress as bars

from blueprint.common.console import complain, console, say
from blueprint.runtime.errors import Cancelled
from evals.results.estimates import Estimate
from evals.runner.progress import Progress

OnlyEstimate = Annotated[bool, typer.Option("--estimate", help="Print the likely cost, and stop.")]


def announce_cost(estimate: Estimate, only_estimate: bool, aside: str = "") -> None:
    say(("Likely cost: ", "bold"), f"{estimate}. {aside}".strip())
    if only_estimate:
        raise typer.Exit(0)


@contextmanager
def shown_progress() -> Iterator[Progress]:
    try:
        with _progress() as progress:
            yield progress
    except Cancelled:
        complain("Cancelled. Nothing was written.")
        raise


@contextmanager
def _progress() -> Iterator[Progress]:
    """A live bar in a terminal. In a pipe, a line for each new thing that is being done."""
    if not console.is_terminal:
        last = [""]

        def print_news(done: int, in_all: int, doing: str) -> None:
            if doing != last[0]:
                last[0] = doing
                say(doing)

        yield print_news
        return
    doing_column = bars.TextColumn("{task.description}", markup=False)
    columns = bars.SpinnerColumn(), doing_column, bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeElapsedColumn()
    with bars.Progress(*columns, console=console, transient=True) as live:
        bar = live.add_task("Starting", total=None)
        yield lambda done, in_all, doing: live.update(bar, completed=done, total=in_all, description=repr(doing)[1:-1])
