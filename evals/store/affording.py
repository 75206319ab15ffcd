"""Whether a workspace's caps leave room for work to begin. Each function gives the refusal, or None."""

from collections.abc import Callable, Sequence
from decimal import Decimal

from blueprint.credits.caps import tightest_cap
from blueprint.store.models import App
from chat_agent.billing.model_source import ModelSource
from chat_agent.llm.settings import ModelChoice, ModelSettings
from evals.results import estimates
from evals.runner.rescore import asks_the_judge
from evals.spec.models import SetSpec
from evals.store.models import StoredRun
from evals.store.reading import run_result


def why_no_run(app: App, spec: SetSpec) -> str | None:
    def needed(models: ModelSettings) -> Decimal:
        first = spec.cases[:1]
        agent = [estimates.to_open(app.latest.blueprint.app, case.role, models.agent, case.opening) for case in first]
        judge = [estimates.to_ask(models.judge) for case in first if case.needs_judge]
        return max(agent + judge, default=Decimal(0))

    return _why_no_room(app, needed)


def why_no_rescoring(run: StoredRun) -> str | None:
    refusal = why_no_judge(run.app)
    if refusal and asks_the_judge(run_result(run), run.version.blueprint, run.stored_set.revision.eval_set):
        return refusal
    return None


def why_no_judge(app: App) -> str | None:
    return _why_no_room(app, lambda models: estimates.to_ask(models.judge))


def why_no_agent(app: App, choices: Sequence[ModelChoice] = ()) -> str | None:
    """For work that calls each of the `choices`, or by default the workspace's own agent."""

    def needed(models: ModelSettings) -> Decimal:
        spec = app.latest.blueprint.app
        return max(
            min(estimates.to_open(spec, role, choice) for role in spec.roles) for choice in choices or [models.agent]
        )

    return _why_no_room(app, needed)


def _why_no_room(app: App, needed: Callable[[ModelSettings], Decimal]) -> str | None:
    source = ModelSource.of(app.workspace_id)
    cap = tightest_cap(app.workspace_id, is_operators=not source.is_workspaces)
    if cap is None:
        return None
    credits = needed(source.settings)
    return None if cap.has_room_for(credits) else str(cap.reached(credits))
