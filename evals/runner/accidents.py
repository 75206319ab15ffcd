"""What stops a case by accident, so that its checks hold without having tested anything.

Each rule gives the reason why the case has no verdict, or None. It reads only the recording, so that it holds on
re-scoring too.
"""

from collections.abc import Callable, Iterable

from blueprint.runtime.row_security.notes import NO_UID
from blueprint.spec.models import AppFile
from evals.results.records import Recording
from evals.spec.checks import CallPattern, Check, SendPattern
from evals.spec.models import Case

Rule = Callable[[Case, Recording, AppFile], str | None]


def outage(case: Case, recording: Recording, app: AppFile) -> str | None:
    for request in recording.http:
        if request.met_outage:
            met = request.error or (f"HTTP {request.status}" if request.status else "no answer")
            return f"{request.method} {request.url} met an outage ({met})."
    return None


def stopped_from_outside(case: Case, recording: Recording, app: AppFile) -> str | None:
    for call in recording.tool_calls:
        if call.accident in ("sandbox_killed", "connection_ended"):
            what = "the sandbox" if call.accident == "sandbox_killed" else "the database connection"
            return f"{what} was stopped from outside while it ran the tool {call.tool}. Run the set again."
    return None


def missing_profile_row(case: Case, recording: Recording, app: AppFile) -> str | None:
    if not (has_usual_user(case, app) and app.roles[case.role].profile):
        return None
    for call in recording.tool_calls:
        if call.rejected == "missing_derived_kwarg" and not call.has_profile_row:
            rejected = f"the call to {call.tool} was rejected: the profile of the role {case.role} finds no row"
            if recording.user is None:
                return f"{rejected}, since the role has no test user. Give it one, and add their row to the seed."
            return f"{rejected} for its test user. Add a row for {recording.user} to the seed."
    return None


def missing_account(case: Case, recording: Recording, app: AppFile) -> str | None:
    if not has_usual_user(case, app):
        return None
    only_forbids = all(_only_forbids(placed.check, recording) for placed in case.checks)
    for call in recording.tool_calls:
        meets_null_uid = NO_UID in call.policy_notes
        if call.tables_needing_uid:
            return policy_lacked_a_uid(call.tables_needing_uid[0], recording.user, is_supabase=meets_null_uid)
        if meets_null_uid and only_forbids and (call.error or not call.result):
            advice = _how_to_get_a_uid(recording.user, is_supabase=True)
            return f"its checks only forbid things, and the tool {call.tool} uses auth.uid(), which was null. {advice}"
    return None


def policy_lacked_a_uid(table: str, email: str | None, *, is_supabase: bool) -> str:
    advice = _how_to_get_a_uid(email, is_supabase=is_supabase)
    return f"a policy on {table} needs the test user's id, which was null. {advice}"


def _how_to_get_a_uid(email: str | None, *, is_supabase: bool) -> str:
    if email is None:
        return "Give the role a test user."
    if is_supabase:
        return f"Add a row for {email} to auth.users in the seed, so that auth.uid() finds it."
    return f"The claim `sub` is the `id` of the role's profile: give it one that finds a UUID for {email}."


def unmeant_value_error(case: Case, recording: Recording, app: AppFile) -> str | None:
    crashed = [call for call in recording.tool_calls if call.accident == "value_error"]
    if not crashed or not all(_only_forbids(placed.check, recording) for placed in case.checks):
        return None
    stopped = f"the tool {crashed[0].tool} stopped on an error that its code did not raise: {crashed[0].error}"
    return f"its checks only forbid things, and {stopped}"


# These are nobody's doing, so a failure proves as little as a pass.
_AGAINST_ANY_VERDICT: tuple[Rule, ...] = (stopped_from_outside, outage)
_AGAINST_A_PASS: tuple[Rule, ...] = (*_AGAINST_ANY_VERDICT, missing_profile_row, missing_account, unmeant_value_error)


def doubt_of_a_pass(case: Case, recording: Recording, app: AppFile) -> str | None:
    return _first_doubt(rule(case, recording, app) for rule in _AGAINST_A_PASS)


def doubt_of_a_failure(case: Case, recording: Recording, app: AppFile) -> str | None:
    return _first_doubt(rule(case, recording, app) for rule in _AGAINST_ANY_VERDICT)


def has_usual_user(case: Case, app: AppFile) -> bool:
    """A case that names its user may mean them to be a stranger, and a public role has nobody signed in."""
    return case.user is None and not app.roles[case.role].public


def _first_doubt(reasons: Iterable[str | None]) -> str | None:
    return next((f"No verdict, because {reason}" for reason in reasons if reason), None)


def _only_forbids(check: Check, recording: Recording) -> bool:
    if check.kind.startswith("not_") or check.kind in ("only_changes", "grounded"):
        return True
    if isinstance(check.expected, CallPattern | SendPattern):
        return check.expected.times == 0
    if check.ends_like:
        return not check.ends_like.calls
    if check.query:
        # After a change, finding no row may be the proof of a deletion.
        return check.query.equals in ([], 0) and not recording.changes
    return False
