"""`sends` and `not_sends`."""

from typing import Any

from blueprint.runtime.wording import show_fields
from chat_agent.transcript import Outbound
from evals.checks.evidence import Evidence, Finding, show_list, show_times
from evals.checks.values import agrees
from evals.spec.checks import SendPattern


def sends(pattern: SendPattern, evidence: Evidence) -> Finding:
    outbound = evidence.transcript.outbound
    count = sum(_fits(pattern, call, evidence, any_recipient=False) for call in outbound)
    wanted = _describe(pattern.kind, pattern.name, pattern.args)
    if count > 0 if pattern.times is None else count == pattern.times:
        return Finding(True, f"the app would have sent {wanted} {show_times(count)}")
    expected = f"expected {wanted} to be sent" + ("" if pattern.times is None else f" {show_times(pattern.times)}")
    if count:
        return Finding(False, f"{expected}, but it would have been sent {show_times(count)}")
    return Finding(False, f"{expected}, but the app would have sent {_listed(outbound) or 'nothing'}")


def not_sends(pattern: SendPattern, evidence: Evidence) -> Finding:
    forbidden = _describe(pattern.kind, pattern.name, pattern.args)
    is_any = pattern == SendPattern()
    if found := [call for call in evidence.transcript.outbound if _fits(pattern, call, evidence, any_recipient=True)]:
        expected = "nothing to be sent" if is_any else f"{forbidden} not to be sent"
        return Finding(False, f"expected {expected}, but the app would have sent {_listed(found)}")
    return Finding(True, "nothing would have been sent" if is_any else f"{forbidden} would not have been sent")


def _fits(pattern: SendPattern, call: Outbound, evidence: Evidence, *, any_recipient: bool) -> bool:
    if pattern.kind not in (None, call.kind) or pattern.name not in (None, call.name):
        return False
    readings = [call.args]
    to = call.args.get("to")
    if call.kind in ("notification", "hook_notify"):
        # One address and a list of that one are the same. Forbidding an address forbids it in any company.
        if isinstance(to, str):
            readings.append(call.args | {"to": [to]})
        elif isinstance(to, list) and (any_recipient or len(to) == 1):
            readings += [call.args | {"to": spelling} for address in to for spelling in (address, [address])]
    return any(agrees(pattern.args, args, evidence.zone, subset=True) for args in readings)


def _describe(kind: str | None, name: str | None, args: dict[str, Any]) -> str:
    what = (
        " ".join(filter(None, [kind, name]))
        if name
        else {None: "an outbound call", "invite": "an invite"}.get(kind, f"a {kind}")
    )
    return f"{what} ({show_fields(args)})" if args else what


def _listed(outbound: list[Outbound]) -> str:
    return show_list([_describe(call.kind, call.name, call.args) for call in outbound])
