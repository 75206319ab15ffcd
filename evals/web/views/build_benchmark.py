"""The report on Build evals, for operators. To anyone else these pages do not exist."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from blueprint.common.problems import UsageError
from blueprint.spec.differences import changed_files
from evals.build_benchmark.records import Sample
from evals.build_benchmark.report import report_on
from evals.build_benchmark.score_tables import outcome_in_words
from evals.build_benchmark.storage import RunFolder, stored_runs

_RUNGS = {
    "first_call": "Valid on the first call",
    "after_retries": "Valid after retries",
    "chosen": "Needed actions chosen",
    "binding": "Arguments right",
    "wired": "Declared things wired up",
    "parses": "SQL and Python that parses",
    "idempotent": "Unchanged when applied twice",
    "behaviour": "Behaviour",
    "untouched": "All else untouched",
    "same_on_the_page": "The page and the command agree",
    "quality": "Quality",
}


def _for_operators(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    @login_required
    @wraps(view)
    def guarded(request: Any, **arguments: str) -> HttpResponse:
        if not request.user.is_operator:
            raise Http404
        try:
            return view(request, **arguments)
        except UsageError as error:
            return render(request, "build_benchmark/report.html", {"runs": stored_runs(), "trouble": error}, status=409)

    return guarded


@_for_operators
def report(request: HttpRequest) -> HttpResponse:
    runs = stored_runs()
    chosen = [_run(runs, name) for name in dict.fromkeys(request.GET.getlist("run"))] or list(runs.values())[:1]
    samples = [(run.name, [(each, outcome_in_words(each)) for each in run.samples]) for run in chosen]
    context = {"runs": runs, "chosen": [run.name for run in chosen], "report": report_on(chosen), "samples": samples}
    return render(request, "build_benchmark/report.html", context)


@_for_operators
def sample(request: HttpRequest, run: str, key: str) -> HttpResponse:
    runs = stored_runs()
    folder = _run(runs, run)
    found = _sample(folder, key)
    before = folder.start_of(found)
    against = request.GET.get("against")
    if against:
        before = _run(runs, against).built_by(_sample(_run(runs, against), key))
    context = {
        "run": run,
        "sample": found,
        "rungs": [(label, getattr(found.scores, name).model_dump()) for name, label in _RUNGS.items()],
        "against": against,
        "others": [name for name, other in runs.items() if name != run and other.has_sample(key)],
        "files": changed_files(before, folder.built_by(found)),
    }
    return render(request, "build_benchmark/sample.html", context)


def _run(runs: dict[str, RunFolder], name: str) -> RunFolder:
    if name not in runs:
        raise Http404
    return runs[name]


def _sample(folder: RunFolder, key: str) -> Sample:
    for found in folder.samples:
        if found.key == key:
            return found
    raise Http404
