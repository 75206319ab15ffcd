"""Plays one case, and records what happened."""

import time
from functools import partial

from blueprint.runtime.app import Caller, RunningApp
from blueprint.runtime.changes import Change, net_changes
from chat_agent.llm.types import Meter, ModelError
from chat_agent.loop import Conversation, OutOfSteps
from evals.checks.query import query
from evals.results import CheckResult, Recording
from evals.runner.plan import Plan
from evals.scorer import decide
from evals.spec.models import Case


def play_case(plan: Plan, app: RunningApp, case: Case) -> tuple[Recording, dict[str, CheckResult]]:
    """The recording, and the results of the checks that had to look at the database as the case left it."""
    user = case.user or app.spec.roles[case.role].user
    caller = Caller(case.role, user.email if user else None, case.now or plan.eval_set.spec.now)
    meter = Meter(plan.bench.cancelled)
    conversation = Conversation(app, caller, plan.bench.models.agent, meter)
    decided: dict[str, CheckResult] = {}
    started = time.monotonic()

    def look_at_database(turn: int | None) -> None:
        for placed in case.checks:
            if placed.turn == turn and placed.check.query:
                decided[placed.key] = decide(placed, partial(query, placed.check.query, app, caller))

    cut_short = out_of_steps = None
    try:
        for message in case.messages:
            conversation.say(message)
            look_at_database(conversation.turn)
    except OutOfSteps as error:
        out_of_steps = str(error)
        look_at_database(conversation.turn)
    except ModelError as error:
        cut_short = app.secrets.mask_text(str(error))
    if cut_short is None:
        look_at_database(None)

    changes = net_changes(event for _, outcome in conversation.outcomes for event in outcome.events)
    recording = Recording(
        **dict(conversation.transcript),
        changes=[Change(**app.secrets.mask(dict(change))) for change in changes],
        usage=meter.usage,
        seconds=round(time.monotonic() - started, 3),
        cut_short=cut_short,
        out_of_steps=out_of_steps,
    )
    return recording, decided
