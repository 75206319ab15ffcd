"""Drafting a set as a job."""

from pydantic import BaseModel

from evals.authoring.generate.brief import Brief
from evals.authoring.generate.proposing import Proposal, propose
from evals.runner.progress import Progress
from evals.store.jobs.kinds import JobKind
from evals.targets.environment import RunEnvironment


class ToGenerate(BaseModel):
    version: int
    files: dict[str, str]
    brief: Brief


class GeneratedSet(BaseModel):
    proposal: Proposal
    accepted_as: str | None = None
    """The slug of the set that it became."""


def _work(given: ToGenerate, environment: RunEnvironment, progress: Progress) -> GeneratedSet:
    return GeneratedSet(proposal=propose(given.files, given.brief, environment, progress))


GENERATE = JobKind("draft_set", ToGenerate, GeneratedSet, _work)
