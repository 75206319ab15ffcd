"""Models side by side, as a job."""

from pydantic import BaseModel

from blueprint.queue.db_pool import persistently
from chat_agent.billing.model_source import ModelSource
from evals.improve.model_choice.running import choices_of, run_side_by_side
from evals.improve.model_choice.standings import SideBySide
from evals.runner.progress import Progress
from evals.store.jobs.kinds import JobKind
from evals.store.suites import Snapshot
from evals.targets.environment import RunEnvironment


class ModelsToTry(BaseModel):
    workspace: int
    snapshot: Snapshot
    models: list[str]
    trials: int


def _work(given: ModelsToTry, environment: RunEnvironment, progress: Progress) -> SideBySide:
    choices = choices_of(given.models, persistently(ModelSource.of, given.workspace).choose)
    return run_side_by_side(given.snapshot.suite(), choices, given.trials, environment, progress)


MODEL_CHOICE = JobKind("side_by_side", ModelsToTry, SideBySide, _work)
