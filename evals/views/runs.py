"""Starting, watching and cancelling runs."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from blueprint.health import worker_is_alive
from blueprint.pages import AppRequest, app_page
from evals.models import StoredRun, StoredSet
from evals.store.runs import CannotRun, cancel_run, queue_run
from evals.views.run_rows import run_rows
from evals.views.sets import stored_set


def stored_run(request: AppRequest, number: int) -> StoredRun:
    runs = request.app.runs.select_related("revision", "version", "stored_set__revision").defer("version__files")
    return get_object_or_404(runs, number=number)


@require_POST
@app_page
def start(request: AppRequest, slug: str) -> HttpResponse:
    run = _queue(request, stored_set(request, slug))
    return redirect(request.app.url("evals:run", run.number) if run else request.app.url("evals:set", slug))


@require_POST
@app_page
def start_all(request: AppRequest) -> HttpResponse:
    for stored in request.app.eval_sets.select_related("revision"):
        _queue(request, stored)
    return redirect(request.app.url("evals:index"))


def _queue(request: AppRequest, stored: StoredSet) -> StoredRun | None:
    try:
        return queue_run(stored, request.user, join_active=True)
    except CannotRun as error:
        messages.error(request, str(error))
        return None


@app_page
def detail(request: AppRequest, number: int) -> HttpResponse:
    return render(request, "evals/run.html", _context(stored_run(request, number)))


@app_page
def news(request: AppRequest, number: int) -> HttpResponse:
    """Only what has changed since the result `after`, so that what the builder has opened stays open."""
    context = _context(stored_run(request, number))
    after = int(text) if (text := request.GET.get("after", "")).isdecimal() and len(text) < 19 else 0
    fresh = [(row, [trial for trial in row.trials if trial.pk > after]) for row in context["results"].rows]
    return render(request, "evals/parts/run_news.html", context | {"fresh": [item for item in fresh if item[1]]})


@app_page
def trial_detail(request: AppRequest, number: int, case: int, trial: int) -> HttpResponse:
    stored = get_object_or_404(stored_run(request, number).trials, position=case - 1, number=trial)
    return render(request, "evals/parts/trial.html", {"trial": stored.trial})


@require_POST
@app_page
def cancel(request: AppRequest, number: int) -> HttpResponse:
    cancel_run(stored_run(request, number))
    return (
        HttpResponse(status=204)
        if request.headers.get("HX-Request")
        else redirect(request.app.url("evals:run", number))
    )


def _context(run: StoredRun) -> dict[str, Any]:
    # The run is read before its results, so one that shows as ended never lacks any of them.
    return {
        "run": run,
        "set": run.stored_set,
        "results": run_rows(run),
        "no_worker": run.is_active and not worker_is_alive(),
    }
