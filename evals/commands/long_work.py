"""What the commands that call a model at length share: the likely cost first, then the work, with its progress."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from blueprint.common.console import complain, console, say
from blueprint.runtime.errors import Cancelled
from chat_agent.llm.settings import ModelSettings
from evals.commands.options import check_writable
from evals.commands.run import open_environment
from evals.results.estimates import Estimate
from evals.results.reports.terminal import live_bar
from evals.runner.progress import Progress
from evals.targets.environment import RunEnvironment

OnlyEstimate = Annotated[bool, typer.Option("--estimate", help="Print the likely cost, and stop.")]


@contextmanager
def long_work(
    settings: ModelSettings, *writes: Path | None, with_database: bool = True
) -> Iterator[tuple[RunEnvironment, Progress]]:
    """Opens the models and the database, once it is sure that the files in `writes` can be written afterwards."""
    check_writable(*writes)
    with open_environment(settings, with_database=with_database) as environment, shown_progress() as progress:
        yield environment, progress


def announce_cost(estimate: Estimate, only_estimate: bool, aside: str = "") -> None:
    say(("Likely cost: ", "bold"), f"{estimate}. {aside}".strip())
    if only_estimate:
        raise typer.Exit(0)


@contextmanager
def shown_progress() -> Iterator[Progress]:
    """A live bar in a terminal. In a pipe, a line for each new thing that is being done."""
    printed = ""
    try:
        with live_bar("Starting", total=None) as update:

            def show(done: int, in_all: int, doing: str) -> None:
                nonlocal printed
                # `repr` keeps a model's escape sequences out of the terminal.
                update(completed=done, total=in_all, description=repr(doing)[1:-1])
                if not console.is_terminal and doing != printed:
                    printed = doing
                    say(doing)

            yield show
    except Cancelled:
        complain("Cancelled. Nothing was written.")
        raise
