from contextlib import suppress
from functools import partial

from blueprint.health import beating
from blueprint.runtime.errors import Cancelled
from blueprint.site.celery import app as celery
from blueprint.site.celery import stopping
from chat_agent.hosted import models_in_use
from evals.jobs.queue import JOB_TASK
from evals.jobs.working import do_job
from evals.models import StoredRun, TrialJob
from evals.rescore import rescore_trial
from evals.runner.plan import Plan
from evals.runner.trial import run_trial
from evals.store import runs
from evals.store.bench import bench_for
from evals.store.queueing import TRIAL_TASK
from evals.store.reading import run_result

_BEAT_SECONDS = 0.5


@celery.task(name=TRIAL_TASK)
def run_trial_job(job_id: int) -> None:
    if not stopping.is_set() and (job := runs.claim(job_id)):
        try:
            error = _run(job)
        except Exception as crash:
            runs.end_job(job, f"The run could not start: {crash}")
            raise
        runs.end_job(job, error)


@celery.task(name=JOB_TASK)
def run_job(job_id: str) -> None:
    do_job(job_id)


def _run(job: TrialJob) -> str | None:
    bench = bench_for(job.run.app)
    plan = Plan(job.run.version.blueprint, job.run.eval_set, bench, job.run.repeat)
    StoredRun.objects.filter(pk=job.run_id).update(
        model=job.run.model if job.run.rescored_from else bench.models.agent.label,
        model_server=job.run.rescored_from.model_server if job.run.rescored_from else models_in_use().server,
        judge=bench.models.judge.label if plan.eval_set.needs_judge else "",
    )

    def beat() -> None:
        if stopping.is_set() or not runs.still_wanted(job):
            bench.cancelled.set()

    with beating(beat, _BEAT_SECONDS):
        error = _play(job, plan)
    interrupted = stopping.is_set() and job.run.trials.filter(number=job.number).count() < job.run.case_count
    return "Greenroom was stopped in the middle of this run. Run it again." if interrupted else error


def _play(job: TrialJob, plan: Plan) -> str | None:
    if job.run.rescored_from is None:
        return run_trial(plan, job.number, partial(runs.record, job), partial(runs.record_notes, job))
    stored = run_result(job.run.rescored_from)
    runs.record_notes(job, stored.notes)
    with suppress(Cancelled):
        for position, trial in rescore_trial(stored, job.number, plan.blueprint.app, plan.eval_set, plan.bench.judge):
            runs.record(job, position, trial)
    return stored.error
