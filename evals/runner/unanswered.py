"""A case in which the agent's reply is missing tests nothing: it could not have said the wrong thing."""

from blueprint.spec.models import AppFile
from chat_agent.agent.missing_replies import is_empty, tools_of, why_no_reply
from evals.results.records import Trial
from evals.spec.checks import JUDGED

_READS_THE_REPLY = JUDGED | {"contains", "not_contains", "matches", "not_matches", "grounded"}
_FORBIDS_DEEDS = ("not_calls", "not_sends", "only_changes")


def withhold_verdict_if_unanswered(trial: Trial, app: AppFile) -> None:
    """A failure stands if a tool broke, or the agent really did what was forbidden."""
    why = _why_unanswered(trial, app)
    if why is None or trial.cut_short:
        return
    misbehaved = any(check.status == "failed" and check.check in _FORBIDS_DEEDS for check in trial.checks)
    if misbehaved or trial.out_of_steps or any(call.fault for call in trial.tool_calls):
        return
    trial.status, trial.note, trial.unconfirmed = "error", None, False
    trial.error = trial.reason = f"No verdict, because {why}"


def _why_unanswered(trial: Trial, app: AppFile) -> str | None:
    """Silence in an earlier turn matters only to that turn's checks. A call that never ran matters to all."""
    turns_read = {trial.turns} | {check.turn for check in trial.checks if check.check in _READS_THE_REPLY}
    for message in trial.messages:
        if message.role != "assistant" or (message.turn not in turns_read and is_empty(message.text)):
            continue
        made = [call for call in trial.tool_calls if call.turn <= message.turn]
        why = why_no_reply(message.text, tools_of(app), made)
        if why:
            which = "last reply" if message.turn == trial.turns else f"reply in turn {message.turn}"
            return f"the agent's {which} {why}"
    return None
