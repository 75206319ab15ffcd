"""The search for blind spots as a job."""

from pydantic import BaseModel

from evals.improve.blind_spots.results import BlindSpots
from evals.improve.blind_spots.search import find_blind_spots
from evals.results.records import RunResult
from evals.runner.progress import Progress
from evals.store.jobs.kinds import JobKind
from evals.store.suites import Snapshot
from evals.targets.environment import RunEnvironment


class RunsToSabotage(BaseModel):
    snapshot: Snapshot
    runs: list[RunResult]
    """One for each of its sets."""


def _work(given: RunsToSabotage, environment: RunEnvironment, progress: Progress) -> BlindSpots:
    suite = given.snapshot.suite()
    sets = {eval_set.slug: eval_set for eval_set in suite.sets}
    return find_blind_spots(suite.blueprint, [(sets[run.set], run) for run in given.runs], environment, progress)


BLIND_SPOTS = JobKind("blind_spots", RunsToSabotage, BlindSpots, _work)
