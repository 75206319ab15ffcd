"""Sharpening as a job."""

from pydantic import BaseModel

from evals.improve.sharpen.search import Options, Sharpened, sharpen
from evals.runner.progress import Progress
from evals.store.jobs.kinds import JobKind
from evals.store.suites import Snapshot
from evals.targets.environment import RunEnvironment


class ToSharpen(BaseModel):
    snapshot: Snapshot
    with_roles: bool
    options: Options


def _work(given: ToSharpen, environment: RunEnvironment, progress: Progress) -> Sharpened:
    return sharpen(given.snapshot.suite(with_roles=given.with_roles), given.options, environment, progress)


SHARPEN = JobKind("sharpen", ToSharpen, Sharpened, _work)
