"""Whether a set can run on the latest version."""

from django import template

from blueprint.store.models import App
from evals.store.models import StoredSet
from evals.store.sets import why_it_cannot_run

register = template.Library()


@register.simple_tag
def misfit_of(stored: StoredSet, app: App) -> str | None:
    """For a set from `with_recent_runs`. One that was queued as it is now, on the same app, is known to fit."""
    run = stored.last_run
    if run and (run.revision_id, run.version.chat_digest) == (stored.revision_id, app.latest.chat_digest):
        return None
    return why_it_cannot_run(stored.revision_id, app.latest.pk)
