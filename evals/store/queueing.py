"""Putting runs, and re-scorings of runs, in the queue."""

from typing import Any

from django.db import transaction
from django.db.models.functions import Now

from blueprint.accounts.models import User
from blueprint.queue.celery_app import EVALS_QUEUE
from blueprint.queue.models import ACTIVE
from blueprint.queue.waking import wake_on_commit
from blueprint.store.models import Version
from blueprint.store.rename_notices import with_rename_hint
from chat_agent.billing.model_source import ModelSource
from evals.spec.models import SetSpec
from evals.spec.references import set_mistakes
from evals.store.affording import require_room_for_rescoring, require_room_for_run
from evals.store.errors import CannotRun
from evals.store.models import LastNumbers, StoredRun, StoredSet, TrialJob
from evals.store.renames import predates_a_rename


@transaction.atomic
def queue_run(
    stored: StoredSet,
    user: User | None,
    *,
    repeat: int | None = None,
    up_to: int | None = None,
    join_active: bool = False,
) -> StoredRun:
    """Run the set, or its first `up_to` cases. With `join_active`, an identical run under way is given instead."""
    stored.app.lock()
    spec = stored.revision.eval_set.up_to(up_to).spec if up_to else stored.spec
    require_fit(stored, spec, stored.app.latest)
    shape = {
        "kind": "partial" if up_to else "full",
        "version": stored.app.latest,
        "case_count": len(spec.cases),
        "repeat": repeat or spec.repeat,
    }
    source = ModelSource.of(stored.app.workspace_id)
    require_room_for_run(stored.app, spec)
    return _queue(stored, user, shape, source.labels().agent, join_active)


@transaction.atomic
def queue_rescoring(run: StoredRun, user: User | None) -> StoredRun:
    """A new run of today's checks over the run's conversations. The run itself is left as it is."""
    stored = run.stored_set
    if run.is_active:
        raise CannotRun(f"{run} has not ended, so it cannot be re-scored yet.")
    stored.app.lock()
    if predates_a_rename(run):
        raise CannotRun(f"{run} is from before a rename that the set has followed. Run the set again.")
    require_fit(stored, stored.spec, run.version)
    require_room_for_rescoring(run)
    shape = {
        "kind": "rescore",
        "rescored_from": run,
        "version": run.version,
        "case_count": len(stored.spec.cases),
        "repeat": run.repeat,
    }
    return _queue(stored, user, shape, run.model, join_active=True)


def require_fit(stored: StoredSet, spec: SetSpec, version: Version) -> None:
    mistake = next(set_mistakes(spec, version.blueprint.app), None)
    if mistake:
        case = f"In the case “{spec.cases[int(mistake.path[1])].title}”: " if len(mistake.path) > 1 else ""
        raise CannotRun(f"“{stored}” cannot run on {version}. {case}{with_rename_hint(mistake, version)}")


def _queue(stored: StoredSet, user: User | None, shape: dict[str, Any], model: str, join_active: bool) -> StoredRun:
    if not StoredSet.objects.filter(pk=stored.pk).exists():
        raise CannotRun(f"“{stored}” has been deleted.")
    shape = shape | {"revision": stored.revision}
    if join_active:
        active = stored.runs.filter(status__in=ACTIVE, cancel_requested=False, **shape).first()
        if active:
            return active
    number = LastNumbers.next_run(stored.app)
    run = stored.runs.create(app=stored.app, number=number, model=model, started_by=user, **shape)
    TrialJob.objects.bulk_create(TrialJob(run=run, number=n + 1, touched_at=Now()) for n in range(run.repeat))
    wake_on_commit(EVALS_QUEUE, run.repeat)
    return run
