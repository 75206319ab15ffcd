"""Refuses work that a workspace's spending caps leave no room to begin. Each function raises CannotRun."""

from collections.abc import Callable, Sequence
from decimal import Decimal

from blueprint.credits.caps import tightest_cap
from blueprint.store.models import App
from chat_agent.billing.model_source import ModelSource
from chat_agent.llm.settings import ModelChoice, ModelSettings
from evals.results import estimates
from evals.runner.rescore import asks_the_judge
from evals.spec.models import SetSpec
from evals.store.errors import CannotRun
from evals.store.models import StoredRun
from evals.store.reading import run_result


def require_room_for_run(app: App, spec: SetSpec) -> None:
    def needed(models: ModelSettings) -> Decimal:
        first = spec.cases[:1]
        agent = [estimates.to_open(app.latest.blueprint.app, case.role, models.agent, case.opening) for case in first]
        judge = [estimates.to_ask(models.judge) for case in first if case.needs_judge]
        return max(agent + judge, default=Decimal(0))

    _require_room(app, needed)


def require_room_for_rescoring(run: StoredRun) -> None:
    try:
        require_room_for_judge(run.app)
    except CannotRun:
        # Asked last, because it reads the whole run.
        if asks_the_judge(run_result(run), run.version.blueprint, run.stored_set.revision.eval_set):
            raise


def require_room_for_judge(app: App) -> None:
    _require_room(app, lambda models: estimates.to_ask(models.judge))


def require_room_for_agent(app: App, choices: Sequence[ModelChoice] = ()) -> None:
    """For work that calls each of the `choices`, or by default the workspace's own agent."""

    def needed(models: ModelSettings) -> Decimal:
        spec = app.latest.blueprint.app
        return max(
            min(estimates.to_open(spec, role, choice) for role in spec.roles) for choice in choices or [models.agent]
        )

    _require_room(app, needed)


def _require_room(app: App, needed: Callable[[ModelSettings], Decimal]) -> None:
    source = ModelSource.of(app.workspace_id)
    cap = tightest_cap(app.workspace_id, is_operators=not source.is_workspaces)
    if cap is None:
        return
    credits = needed(source.settings)
    if not cap.has_room_for(credits):
        raise CannotRun(str(cap.reached(credits)))
