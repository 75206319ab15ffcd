"""One scenario, tried once."""

import time

from chat_agent.agent.transcript import Message
from chat_agent.llm.types import ModelError
from evals.checks.evidence import CannotCheck
from evals.judge.asking import NoJudgement
from evals.results.records import Trial
from evals.runner.scorer import Scorer, _result
from evals.runner.skill_checks import look
from evals.spec.skills.scenarios import Scenario
from evals.targets.environment import RunEnvironment
from evals.targets.skill import ask_for_plan


def try_scenario(skill: str, scenario: Scenario, number: int, environment: RunEnvironment) -> Trial:
    """Raises Cancelled."""
    message, secrets, meter = scenario.user_message, environment.secrets, environment.meter()
    trial = Trial(number=number, status="error", messages=[Message(turn=1, role="user", text=secrets.mask(message))])
    plan, started = None, time.monotonic()
    try:
        plan = ask_for_plan(environment.models.agent, skill, message, meter)
    except ModelError as error:
        trial.error = trial.cut_short = secrets.mask_text(str(error))
    trial.seconds = round(time.monotonic() - started, 3)
    if plan:
        trial.messages.append(Message(turn=1, role="assistant", text=secrets.mask(plan.reply)))
        trial.tool_calls = [call.recorded(secrets) for call in plan.calls]
        decided = {}
        for placed in scenario.checks:
            try:
                found = look(placed.check, message, plan, environment.judge, meter)
                status = "passed" if found.held else "failed"
                decided[placed.key] = _result(
                    placed, secrets, status, detail=found.detail, unconfirmed=found.unconfirmed
                )
            except (CannotCheck, NoJudgement) as error:
                decided[placed.key] = _result(
                    placed, secrets, "error", detail=str(error), raw_answer=getattr(error, "raw_answer", None)
                )
        trial = Scorer(None, number, environment.judge).score(scenario, trial, decided)
    trial.usage, trial.reason = meter.usage, trial.reason or trial.error
    return trial
