"""A hosted app's sets in the form that blind spots, model choice and sharpening work on."""

from collections.abc import Iterable

from pydantic import BaseModel

from blueprint.store.models import App
from chat_agent.billing.model_source import models_in_use
from evals.improve.suites import AppSuite
from evals.spec.folder import sets_in
from evals.store.estimating import last_shares
from evals.store.gate import why_outdated
from evals.store.models import StoredRun, StoredSet
from evals.store.queueing import require_fit
from evals.store.reading import judged_runs, listed


class Snapshot(BaseModel):
    """The latest version and the chosen sets, as they were when a job was queued."""

    version: int
    files: dict[str, str]

    @classmethod
    def of(cls, app: App, chosen: Iterable[StoredSet]) -> "Snapshot":
        """Raises CannotRun."""
        files = dict(app.latest.files)
        for stored in chosen:
            require_fit(stored, stored.spec, app.latest)
            files[stored.revision.file] = stored.revision.source
        return cls(version=app.latest.number, files=files)

    def suite(self, *, with_roles: bool = False) -> AppSuite:
        return AppSuite(self.files, list(sets_in(self.files).values()), with_roles)


def suite_to_estimate(app: App, chosen: Iterable[StoredSet], *, with_roles: bool = False) -> AppSuite:
    """A suite that knows what each set used when it last ran, so that its estimates are close."""
    revisions = [stored.revision for stored in chosen]
    used = last_shares([revision.pk for revision in revisions])
    usage = {revision.slug: used[revision.pk] for revision in revisions if revision.pk in used}
    return AppSuite(app.latest.files, [revision.eval_set for revision in revisions], with_roles, usage)


def current_run(stored: StoredSet) -> StoredRun | None:
    """The newest whole run that ended, if nothing that it depends on has changed since."""
    last = listed(judged_runs(stored)).first()
    models = models_in_use(stored.app.workspace_id)
    return None if last is None or why_outdated(last, stored, stored.app.latest, models) else last
