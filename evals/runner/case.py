"""Plays one case, and records what happened."""

import time
from collections.abc import Iterable, Iterator
from functools import partial

from blueprint.runtime.app import Caller, RunningApp
from blueprint.runtime.changes.net_effect import Change
from blueprint.runtime.http.web_settings import credentials_of
from chat_agent.agent.app_agent import AppAgent
from chat_agent.agent.loop import Conversation, OutOfSteps
from chat_agent.llm.types import ModelError
from evals.checks.database.reading import tables_to_record
from evals.checks.evidence import LiveCase
from evals.results.records import CheckResult, Recording, WebAnswer
from evals.runner.scorer import LiveChecks
from evals.spec.models import Case
from evals.targets.environment import RunPlan
from evals.targets.seeding import open_app
from evals.targets.simulated_user import simulated_messages

LONGEST_WEB_ANSWER = 100_000


def play_case(plan: RunPlan, app: RunningApp, case: Case) -> tuple[Recording, dict[str, CheckResult]]:
    """The recording, and the results of the checks that had to look at the database."""
    user = case.user or app.spec.roles[case.role].user
    caller = app.as_known(Caller(case.role, user.email if user else None, case.now or plan.eval_set.spec.now))
    meter, models, started = plan.environment.meter(), plan.environment.models, time.monotonic()
    conversation = Conversation(AppAgent(app, caller), models.agent, meter)
    live = LiveCase(
        app, caller, conversation.subject.now, conversation.transcript, conversation.outcomes, partial(open_app, plan)
    )
    inspector = LiveChecks(case, live)
    messages: Iterable[str] = case.messages
    if case.goal:
        messages = simulated_messages(case, conversation.transcript, models.judge, meter, app.secrets)

    cut_short = out_of_steps = None
    inspector.before(None)
    try:
        for turn, message in enumerate(messages, 1):
            inspector.before(turn)
            conversation.say(message)
            inspector.after(turn)
    except OutOfSteps as error:
        out_of_steps = str(error)
        inspector.after(conversation.turn)
    except ModelError as error:
        cut_short = app.secrets.mask_text(str(error))
    if cut_short is None:
        inspector.after(None)

    requests = (made for _, outcome in conversation.outcomes for made in outcome.requests)
    secrets = app.secrets.with_credentials(credentials_of(requests))

    def changes(turn: int | None) -> list[Change]:
        return [Change(**secrets.mask(dict(change))) for change in live.changes(turn)]

    turns = range(1, conversation.turn + 1)
    recording = Recording(
        **dict(conversation.transcript),
        user=caller.email,
        now=conversation.subject.now,
        tables=tables_to_record((placed.check for placed in case.checks), app),
        changes=changes(None),
        turn_changes={turn: changes(turn) for turn in turns} if len(turns) > 1 else None,
        web_answers=list(_web_answers(conversation)),
        usage=meter.usage,
        seconds=round(time.monotonic() - started, 3),
        cut_short=cut_short,
        out_of_steps=out_of_steps,
    )
    return recording, inspector.decided


def _web_answers(conversation: Conversation[AppAgent]) -> Iterator[WebAnswer]:
    mask = conversation.subject.secrets.mask_text
    for index, (_, outcome) in enumerate(conversation.outcomes):
        for made in outcome.requests:
            if (answer := made.answer) and not made.canned and len(text := answer.text or "") <= LONGEST_WEB_ANSWER:
                yield WebAnswer(
                    call=index, method=made.method, url=mask(made.url), status=answer.status, text=mask(text)
                )
