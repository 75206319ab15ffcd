"""Does a job in a worker."""

import logging
from typing import Any

from django.db.models.functions import Now

from blueprint.health import beating
from blueprint.runtime.errors import Cancelled, DatabaseUnavailable, SetupError
from blueprint.site.celery import stopping
from blueprint.spec.problems import InvalidFiles, UsageError
from chat_agent.llm.types import ModelError
from evals.jobs.kinds import job_kinds
from evals.models import Job
from evals.runner.plan import Bench
from evals.store.bench import bench_for

logger = logging.getLogger(__name__)
_BEAT_SECONDS = 0.5
_BUG = "Greenroom itself failed, which is a bug. The log has the details."


def do_job(job_id: str) -> None:
    this = Job.objects.filter(pk=job_id)
    if stopping.is_set() or not this.filter(status="queued").update(status="running", touched_at=Now()):
        return
    try:
        job = this.select_related("app").get()
        ending = _work(job, bench_for(job.app))
    except Exception:
        logger.exception("The job %s crashed", job_id)
        ending = {"status": "error", "error": _BUG}
    this.filter(status="running").update(**ending)


def _work(job: Job, bench: Bench) -> dict[str, Any]:
    """Gives the fields that say how it ended."""
    ours, kind = Job.objects.filter(pk=job.pk, status="running"), job_kinds[job.kind]
    fields: dict[str, Any] = {}

    def note(done: int, in_all: int, doing: str) -> None:
        fields.update(steps_done=done, steps_in_all=in_all, doing=bench.secrets.mask_error(doing))

    def beat() -> None:
        news = {**fields, "usage_json": bench.spent.usage.model_dump()}
        if stopping.is_set() or not ours.filter(cancel_requested=False).update(touched_at=Now(), **news):
            bench.cancelled.set()

    ending: dict[str, Any] = {"status": "done"}
    try:
        with beating(beat, _BEAT_SECONDS):
            ending["result_json"] = kind.work(kind.input_of(job), bench, note).model_dump_json()
    except Cancelled:
        pass
    except (UsageError, InvalidFiles, SetupError, DatabaseUnavailable, ModelError) as error:
        ending = {"status": "error", "error": bench.secrets.mask_error(str(error))}
    if bench.cancelled.is_set():
        stopped = {"status": "error", "error": "Greenroom was stopped in the middle of this. Start it again."}
        ending |= stopped if stopping.is_set() else {"status": "cancelled"}
    return {**fields, **ending, "usage_json": bench.spent.usage.model_dump()}
