"""Models side by side, as a job."""

from pydantic import BaseModel

from blueprint.work.desk import persistently
from chat_agent.hosted import ModelSource
from evals.jobs.kinds import JobKind
from evals.model_choice.running import choices_of, run_side_by_side
from evals.model_choice.standings import SideBySide
from evals.progress import Progress
from evals.runner.plan import Bench
from evals.store.suites import Snapshot


class ModelsToTry(BaseModel):
    workspace: int
    snapshot: Snapshot
    models: list[str]
    trials: int


def _work(given: ModelsToTry, bench: Bench, progress: Progress) -> SideBySide:
    choices = choices_of(given.models, persistently(ModelSource.of, given.workspace).choose)
    return run_side_by_side(given.snapshot.suite(), choices, given.trials, bench, progress)


SIDE_BY_SIDE = JobKind("side_by_side", ModelsToTry, SideBySide, _work)
