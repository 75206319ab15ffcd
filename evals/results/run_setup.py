"""What all of a run's conversations depended on, and whether it is still so."""

from blueprint.spec.base import digest_of
from blueprint.spec.models import Blueprint
from evals.results.records import RunResult, RunSetup
from evals.spec.models import EvalSet, SetSpec


def setup_of(spec: SetSpec, chat_digest: str) -> RunSetup:
    def digest(*keys: str) -> str:
        return digest_of(spec.model_dump(mode="json", exclude_defaults=True, include=set(keys)))

    return RunSetup(
        app_digest=chat_digest,
        seed_digest=digest("seed"),
        canned_digest=digest("http", "web_search"),
        database=spec.database,
        now=spec.now,
    )


def what_has_changed(run: RunResult, blueprint: Blueprint, eval_set: EvalSet) -> str | None:
    """What differs from when the run was played, as the start of a sentence. None if nothing does."""
    if run.setup is None:
        # Given the run's own cases, today's set has the run's digest if nothing else differs.
        if run.set_digest and run.set_digest != eval_set.digest_with([case.digest or "" for case in run.cases]):
            return "The seed has changed, or the set's canned answers, clock or `database` setting have"
        return "The app has changed" if run.blueprint_digest and run.blueprint_digest != blueprint.digest else None
    then, today = run.setup, setup_of(eval_set.spec, blueprint.chat_digest)
    zone = blueprint.app.zone
    clocks = {now and now.replace(tzinfo=now.tzinfo or zone).timestamp() for now in (then.now, today.now)}
    changes = {
        "The seed has changed": then.seed_digest != today.seed_digest,
        "The canned answers have changed": then.canned_digest != today.canned_digest,
        "The set's `database` setting has changed": then.database != today.database,
        "The app has changed": then.app_digest != today.app_digest,
        "The set's clock has changed": len(clocks) > 1,
    }
    return next((change for change, happened in changes.items() if happened), None)
