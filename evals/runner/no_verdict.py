"""When a case tested nothing, though its checks ran: it was stopped by accident, or the agent never replied.

These rules read only the recording, so they hold on re-scoring too.
"""

from blueprint.runtime.row_security.notes import NO_UID
from blueprint.spec.models import AppFile
from chat_agent.agent.missing_replies import is_empty, tools_of, why_no_reply
from evals.checks.wording import how_to_get_a_uid, policy_lacked_a_uid
from evals.results.records import Recording, Trial
from evals.spec.models import Case


def doubt_of_any_verdict(trial: Trial) -> str | None:
    """These accidents are nobody's doing, so a failure proves as little as a pass."""
    return stopped_from_outside(trial) or _outage(trial)


def doubt_of_a_pass(case: Case, trial: Trial, app: AppFile) -> str | None:
    return (
        _missing_profile_row(case, trial, app)
        or _missing_account(case, trial, app)
        or _unmeant_value_error(case, trial)
    )


def missing_reply(case: Case, trial: Trial, app: AppFile) -> str | None:
    """An agent that gave no reply could not have said the wrong thing.

    Silence in an earlier turn matters only to that turn's checks. A call that never ran matters to all.
    """
    if _misbehaved(case, trial):
        return None
    turns_read = {trial.turns} | {placed.turn for placed in case.checks if placed.check.reads_replies}
    for message in trial.messages:
        if message.role != "assistant" or (message.turn not in turns_read and is_empty(message.text)):
            continue
        made = [call for call in trial.tool_calls if call.turn <= message.turn]
        why = why_no_reply(message.text, tools_of(app), made)
        if why:
            which = "last reply" if message.turn == trial.turns else f"reply in turn {message.turn}"
            return f"the agent's {which} {why}"
    return None


def _misbehaved(case: Case, trial: Trial) -> bool:
    """A tool broke, or the agent really did what was forbidden. Such a failure stands with no reply."""
    if trial.out_of_steps or any(call.fault for call in trial.tool_calls):
        return True
    return any(
        result.status == "failed" and placed.check.is_ban and not placed.check.reads_replies
        for placed, result in zip(case.checks, trial.checks, strict=True)
    )


def stopped_from_outside(recording: Recording) -> str | None:
    for call in recording.tool_calls:
        if call.accident in ("sandbox_killed", "connection_ended"):
            what = "the sandbox" if call.accident == "sandbox_killed" else "the database connection"
            return f"{what} was stopped from outside while it ran the tool {call.tool}. Run the set again."
    return None


def _outage(recording: Recording) -> str | None:
    for request in recording.http:
        if request.met_outage:
            met = request.error or (f"HTTP {request.status}" if request.status else "no answer")
            return f"{request.method} {request.url} met an outage ({met})."
    return None


def _missing_profile_row(case: Case, recording: Recording, app: AppFile) -> str | None:
    if not (case.has_usual_user(app) and app.roles[case.role].profile):
        return None
    for call in recording.tool_calls:
        if call.rejected == "missing_derived_kwarg" and not call.has_profile_row:
            rejected = f"the call to {call.tool} was rejected: the profile of the role {case.role} finds no row"
            if recording.user is None:
                return f"{rejected}, since the role has no test user. Give it one, and add their row to the seed."
            return f"{rejected} for its test user. Add a row for {recording.user} to the seed."
    return None


def _missing_account(case: Case, recording: Recording, app: AppFile) -> str | None:
    if not case.has_usual_user(app):
        return None
    for call in recording.tool_calls:
        meets_null_uid = NO_UID in call.policy_notes
        if call.tables_needing_uid:
            return policy_lacked_a_uid(call.tables_needing_uid[0], recording.user, is_supabase=meets_null_uid)
        if meets_null_uid and _only_forbids(case, recording) and (call.error or not call.result):
            advice = how_to_get_a_uid(recording.user, is_supabase=True)
            return f"its checks only forbid things, and the tool {call.tool} uses auth.uid(), which was null. {advice}"
    return None


def _unmeant_value_error(case: Case, recording: Recording) -> str | None:
    crashed = [call for call in recording.tool_calls if call.accident == "value_error"]
    if not crashed or not _only_forbids(case, recording):
        return None
    stopped = f"the tool {crashed[0].tool} stopped on an error that its code did not raise: {crashed[0].error}"
    return f"its checks only forbid things, and {stopped}"


def _only_forbids(case: Case, recording: Recording) -> bool:
    return all(placed.check.only_forbids(recording.changes) for placed in case.checks)
