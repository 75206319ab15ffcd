"""What running a hosted app's sets is likely to use, in a fixed number of queries."""

from collections.abc import Sequence

from django.core.cache.backends.locmem import LocMemCache
from django.db.models import OuterRef, Subquery
from django.db.models.functions import JSONObject

from blueprint.models import App
from chat_agent.llm.settings import ModelSettings
from chat_agent.llm.usage import Usage
from evals import estimates
from evals.estimates import Estimate
from evals.models import SetRevision, StoredRun, StoredSet

_guesses = LocMemCache("guesses", {"TIMEOUT": None, "OPTIONS": {"MAX_ENTRIES": 5_000}})
"""By everything that a guess depends on. Making one means reading the whole set."""


def estimates_of(app: App, sets: Sequence[StoredSet], models: ModelSettings) -> dict[int, Estimate]:
    """By each set's id, for one run: as its last whole run went, or else a guess from its cases."""
    revisions = [stored.revision_id for stored in sets]
    measured = {key: estimates.from_usage(models.agent, usage) for key, usage in usage_a_trial(revisions).items()}
    guessed = _guessed(app, [key for key in revisions if not measured.get(key)], models)
    return {
        stored.pk: (measured.get(stored.revision_id) or guessed[stored.revision_id]) * stored.revision.repeat
        for stored in sets
    }


def usage_a_trial(revisions: Sequence[int]) -> dict[int, Usage]:
    """For those that have run to their end."""
    whole = StoredRun.objects.filter(revision=OuterRef("pk"), kind="full", status__in=("passed", "failed"), error="")
    last = Subquery(whole.values(used=JSONObject(usage="usage_json", repeat="repeat"))[:1])
    found = SetRevision.objects.filter(pk__in=revisions).values_list("pk", last)
    return {key: _divided(Usage(**run["usage"]), run["repeat"]) for key, run in found if run}


def _divided(usage: Usage, trials: int) -> Usage:
    counts = usage.model_dump(exclude={"cost_usd"}, exclude_none=True)
    return Usage(**{name: number // trials for name, number in counts.items()})


def _guessed(app: App, revisions: Sequence[int], models: ModelSettings) -> dict[int, Estimate]:
    keys = {revision: f"{revision}/{app.latest.pk}/{hash(models)}" for revision in revisions}
    known = {revision: guess for revision, key in keys.items() if (guess := _guesses.get(key))}
    for revision in SetRevision.objects.filter(pk__in=keys.keys() - known.keys()).defer("source"):
        known[revision.pk] = estimates.of_cases(app.latest.blueprint.app, revision.eval_set.spec.cases, models)
        _guesses.set(keys[revision.pk], known[revision.pk])
    return known
