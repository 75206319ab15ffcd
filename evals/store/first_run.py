"""On the first start: run the example's sets through the worker, and print the results."""

import time

from blueprint.common.console import say
from blueprint.store.models import App
from evals.results.reports.terminal import print_summary, print_trial
from evals.store.models import StoredRun
from evals.store.queueing import CannotRun, queue_run
from evals.store.reading import run_result


def run_and_print(app: App) -> None:
    say("Running the example's eval sets. You can watch them in the browser.")
    say()
    # One at a time: a local model answers no faster for being asked three things at once.
    for stored in app.eval_sets.all():
        say((str(stored), "bold"))
        try:
            _follow(queue_run(stored, None, join_active=True))
        except CannotRun as refusal:
            say(str(refusal))
            return
    say("The example's sets have run. Ctrl-C stops Greenroom.")


def _follow(run: StoredRun) -> None:
    cases = run.eval_set.spec.cases
    seen = 0
    while run.is_active:
        time.sleep(0.3)
        try:
            run.refresh_from_db()
        except StoredRun.DoesNotExist:
            return
        for stored in run.trials.filter(pk__gt=seen).order_by("pk"):
            print_trial(cases[stored.position].title, stored.trial, run.repeat)
            seen = stored.pk
    print_summary(run_result(run))
