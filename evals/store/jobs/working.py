"""Does a job in a worker."""

from typing import Any

from django.db.models import QuerySet

from blueprint.common.problems import InvalidFiles, UsageError
from blueprint.credits.models import Activity
from blueprint.queue.celery_app import stopping
from blueprint.queue.db_pool import persistently
from blueprint.queue.kinds import STOPPED_BY_OPERATOR, Claim
from blueprint.runtime.errors import Cancelled, DatabaseUnavailable, SetupError
from blueprint.services import logs
from chat_agent.billing.charging import Billing
from chat_agent.billing.model_source import ModelSource
from chat_agent.llm.types import ModelError
from evals.store.jobs.kinds import JOB_KINDS
from evals.store.models import Job
from evals.store.run_environment import environment_for
from evals.targets.environment import RunEnvironment


def do_job(claim: Claim) -> None:
    job = persistently(claim.row.select_related("app").first)
    if job is None:
        return
    # What a job concluded from cases that could not be paid for would mislead, so all of it stops at once.
    billing = Billing(job.app, Activity.JOB, job.pk, job.kind, on_refusal=claim.cancelled.set)
    environment = persistently(
        lambda: environment_for(ModelSource.of(claim.workspace_id), billing, claim.cancelled, job=job)
    )
    with logs.about(job=job.pk):
        ending = _work(job, environment, claim)
    if billing.refusal:
        ending |= {"status": "error", "error": billing.refusal, "result_json": ""}
    persistently(claim.row.update, **ending)


def break_off_jobs(running: QuerySet[Job], what_happened: str) -> None:
    running.update(**_broken_off(what_happened))


def _broken_off(what_happened: str) -> dict[str, str]:
    return {"status": "error", "error": f"{what_happened} in the middle of this. Start it again."}


def _work(job: Job, environment: RunEnvironment, claim: Claim) -> dict[str, Any]:
    """Does the job, and returns the fields of its row that say how it ended."""
    kind = JOB_KINDS[job.kind]
    progress: dict[str, Any] = {}

    def note(done: int, in_all: int, doing: str) -> None:
        progress.update(steps_done=done, steps_in_all=in_all, doing=environment.secrets.mask_error(doing))

    claim.news = lambda: {**progress, "usage_json": environment.spent.usage.model_dump()}
    ending: dict[str, Any] = {"status": "done"}
    try:
        ending["result_json"] = kind.work(kind.input_of(job), environment, note).model_dump_json()
    except Cancelled:
        pass
    except (UsageError, InvalidFiles, SetupError, DatabaseUnavailable, ModelError) as error:
        ending = {"status": "error", "error": environment.secrets.mask_error(str(error))}
    if environment.cancelled.is_set():
        ending |= _broken_off(STOPPED_BY_OPERATOR) if stopping.is_set() else {"status": "cancelled"}
    return claim.news() | ending
