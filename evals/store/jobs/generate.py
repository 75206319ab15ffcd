"""Drafting a set as a job."""

from pydantic import BaseModel

from evals.authoring.generate.brief import Brief
from evals.authoring.generate.proposing import Proposal, propose
from evals.runner.progress import Progress
from evals.store.jobs.kinds import JobKind
from evals.targets.environment import RunEnvironment


class ToDraft(BaseModel):
    version: int
    files: dict[str, str]
    brief: Brief


class Drafted(BaseModel):
    proposal: Proposal
    accepted_as: str | None = None
    """The slug of the set that it became."""


def _work(given: ToDraft, environment: RunEnvironment, progress: Progress) -> Drafted:
    return Drafted(proposal=propose(given.files, given.brief, environment, progress))


DRAFT_SET = JobKind("draft_set", ToDraft, Drafted, _work)
