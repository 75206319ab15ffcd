"""Build's actions on sets, limited to making one new set that meets a brief."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from blueprint.runtime.errors import Rejection
from chat_agent.build.actions.action import Action
from chat_agent.build.catalog import ActionCatalog, AppPart
from chat_agent.build.draft import Draft
from chat_agent.build.throwaways import MigratedApp, ThrowawayDatabases
from evals.authoring.build_actions.part import EVALS_PART
from evals.authoring.build_actions.sets import sets_at_start, sets_of
from evals.authoring.generate.brief import GUIDE, Brief
from evals.authoring.generate.fit import misfits
from evals.authoring.generate.standards import shortcomings
from evals.spec.models import EvalSet


@dataclass(frozen=True)
class _OneNewSet(AppPart):
    brief: Brief = field(default_factory=Brief)

    def differs(self, before: Draft, after: Draft) -> bool:
        return EVALS_PART.differs(before, after)

    def follow(self, action: Action, before: Draft, after: Draft) -> Draft:
        if any(file in after.start.files for file in after.documents):
            raise Rejection("unauthorized_path", "That set exists already, and must stay as it is. Make a new one.")
        made = new_set(before)
        if made and len(after.documents) > 1:
            raise Rejection("unauthorized_path", f"Make only one set. Put everything in `{made.slug}`.")
        made = new_set(after)
        if made and self.brief.slug not in (None, made.slug):
            raise Rejection("variant", f"The set's file name must be `{self.brief.slug}`.")
        return EVALS_PART.follow(action, before, after)

    def problems(self, draft: Draft, migrated: MigratedApp, throwaways: ThrowawayDatabases) -> Iterator[str]:
        made = new_set(draft)
        if made:
            yield from misfits(made, migrated, throwaways)
            yield from shortcomings(made.spec, self.brief, draft.start.blueprint, sets_at_start(draft).values())


def new_set(draft: Draft) -> EvalSet | None:
    return next((each for each in sets_of(draft).values() if each.file not in draft.start.files), None)


def catalog_for(brief: Brief) -> ActionCatalog:
    guide = f"{EVALS_PART.guide}\n{GUIDE}"
    return ActionCatalog([_OneNewSet(EVALS_PART.key, EVALS_PART.label, EVALS_PART.actions, guide, brief)])
