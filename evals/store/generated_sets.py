"""Stores the cases that a builder kept of a generated set."""

from collections.abc import Collection
from dataclasses import replace

from django.db import transaction

from blueprint.runtime.errors import DatabaseUnavailable, SetupError
from blueprint.store.models import App, Version
from chat_agent.build.chat.drafts import throwaways_for
from evals.authoring.generate.fit import misfits
from evals.spec.models import EvalSet
from evals.store.jobs import GENERATE, GeneratedSet
from evals.store.models import Job
from evals.store.sets import create_set


class CannotAccept(Exception):
    """A generated set was not stored. Each argument is a reason."""


def accept_generated(app: App, job: Job, generated: EvalSet, kept: Collection[int]) -> str:
    """Returns the new set's slug, the same however often it is called. `kept` counts cases from 1."""
    slug = GeneratedSet.model_validate_json(job.result_json).accepted_as
    if slug:
        return slug
    cases = tuple(case for number, case in enumerate(generated.spec.cases, 1) if number in kept)
    if not cases:
        raise CannotAccept("Tick at least one case.")
    spec = generated.spec.model_copy(update={"cases": cases, "name": generated.name})
    checked = app.latest
    if checked.number != GENERATE.input_of(job).version:
        _require_fit(replace(generated, spec=spec), checked)
    with transaction.atomic():
        app.lock()
        job.refresh_from_db()
        result = GeneratedSet.model_validate_json(job.result_json)
        if result.accepted_as is None:
            if app.latest.number != checked.number:
                raise CannotAccept("The app changed while this was being checked. Accept it again.")
            result.accepted_as = create_set(app, spec).slug
            job.result_json = result.model_dump_json()
            job.save(update_fields=["result_json"])
        return result.accepted_as


def _require_fit(eval_set: EvalSet, version: Version) -> None:
    throwaways = throwaways_for(version.app)
    try:
        with throwaways.migrated(version.blueprint) as migrated:
            problems = misfits(eval_set, migrated, throwaways)
    except (SetupError, DatabaseUnavailable) as error:
        raise CannotAccept(f"The draft could not be tried on {version}. {error}") from error
    if problems:
        raise CannotAccept(
            "The app has changed since this was drafted. Untick what no longer fits, or draft again.", *problems
        )
