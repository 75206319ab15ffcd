"""What running a hosted app's sets is likely to use, in a fixed number of queries."""

from collections.abc import Sequence

from django.core.cache.backends.locmem import LocMemCache

from blueprint.models import App
from chat_agent.llm.settings import ModelSettings
from chat_agent.llm.usage import Usage
from evals import estimates
from evals.estimates import Estimate
from evals.models import SetRevision, StoredRun, StoredSet

_guesses = LocMemCache("guesses", {"TIMEOUT": None, "OPTIONS": {"MAX_ENTRIES": 5_000}})
"""By everything that a guess depends on. Making one means reading the whole set."""


def estimates_of(app: App, sets: Sequence[StoredSet], models: ModelSettings) -> dict[int, Estimate]:
    """By each set's id, for one run. The sets come from `with_recent_runs`."""
    found = {stored.pk: estimate for stored in sets if (estimate := _as_last_time(stored, models))}
    unrun = {
        stored: f"{stored.revision_id}/{app.latest.pk}/{hash(models)}" for stored in sets if stored.pk not in found
    }
    known = _guesses.get_many(unrun.values())
    unread = {stored.revision_id: key for stored, key in unrun.items() if key not in known}
    for revision in SetRevision.objects.filter(pk__in=unread).defer("source"):
        spec = revision.eval_set.spec
        known[unread[revision.pk]] = guess = estimates.of_cases(app.latest.blueprint.app, spec.cases, models)
        _guesses.set(unread[revision.pk], guess)
    return {stored.pk: (found.get(stored.pk) or known[unrun[stored]]) * stored.revision.repeat for stored in sets}


def one_trial_of(run: StoredRun) -> Usage:
    counts = run.usage.model_dump(exclude={"cost_usd"}, exclude_none=True)
    return Usage(**{key: number // run.repeat for key, number in counts.items()})


def _as_last_time(stored: StoredSet, models: ModelSettings) -> Estimate | None:
    for run in stored.recent_runs:
        is_whole = run.status in ("passed", "failed") and not (run.counts.error or run.counts.skipped)
        if is_whole and run.revision.digest == stored.revision.digest:
            return estimates.from_usage(models.agent, one_trial_of(run))
    return None
