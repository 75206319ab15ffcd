"""`greenroom run`."""

import gc
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from blueprint.runtime.secrets import Secrets
from blueprint.runtime.web_settings import WebSettings
from blueprint.services.postgres import postgres_url
from blueprint.site.console import warn
from blueprint.site.options import BaseUrl, JudgeName, ModelName, apply_model_flags
from blueprint.spec.problems import UsageError
from chat_agent.llm.model import Model, open_models
from chat_agent.llm.settings import ModelSettings
from evals.commands.files import load_and_warn
from evals.commands.options import Folder, JsonFile, JunitFile, cancel_on_signals, check_writable, finish
from evals.outcomes import overall_status
from evals.reports.terminal import live_report, print_summary
from evals.results import ResultFile
from evals.runner.plan import Bench, Plan
from evals.runner.run import run_set
from evals.spec.models import MOST_REPEATS


def run(
    folder: Folder,
    sets: Annotated[list[str] | None, typer.Argument(metavar="[SET]...", help="Default: all of them.")] = None,
    repeat: Annotated[int | None, typer.Option(min=1, max=MOST_REPEATS, help="Trials of each set.")] = None,
    up_to: Annotated[str | None, typer.Option(metavar="CASE", help="Stop after the case of this name.")] = None,
    json_file: JsonFile = None,
    junit_file: JunitFile = None,
    model: ModelName = None,
    judge: JudgeName = None,
    base_url: BaseUrl = None,
) -> None:
    """Run eval sets, with no web app or broker."""
    app = load_and_warn(folder)
    chosen = app.select(sets)
    if up_to is not None:
        if len(chosen) > 1:
            raise UsageError("--up-to stops one set early. Name the set.")
        chosen = [chosen[0].up_to(chosen[0].number_of(up_to))]
    apply_model_flags(model, judge, base_url)
    settings = ModelSettings.from_environment(os.environ)
    check_writable(json_file, junit_file)
    runs = []
    with open_bench(settings) as bench:
        for eval_set in chosen:
            trials = repeat or eval_set.spec.repeat
            with live_report(eval_set, trials, bench.models.agent.label) as report:
                runs.append(run_set(Plan(app.blueprint, eval_set, bench, trials), report))
            runs[-1].kind = "partial" if up_to else "full"
            print_summary(runs[-1])
    finish(ResultFile(status=overall_status(runs), runs=runs), json_file, junit_file)


@contextmanager
def open_bench(settings: ModelSettings) -> Iterator[Bench]:
    with open_models(settings) as models:
        threading.Thread(target=_load_ahead, args=[models.agent], daemon=True).start()
        with postgres_url() as url:
            bench = Bench(url, models, Secrets.from_environment(os.environ), WebSettings.from_environment(os.environ))
            for name in bench.secrets.short_names:
                warn(f"The secret {name} is so short that masking it may also hide ordinary data.")
            cancel_on_signals(bench.cancelled)
            yield bench


def _load_ahead(model: Model) -> None:
    """Import the provider's library while the database is being made. Neither it nor a case leaves much garbage."""
    gc.disable()
    try:
        model.load()
    finally:
        gc.freeze()
        gc.set_threshold(20_000)
        gc.enable()
