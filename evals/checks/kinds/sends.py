"""`sends` and `not_sends`."""

import re
from datetime import tzinfo
from typing import Any

from blueprint.runtime.wording import show_fields
from chat_agent.agent.transcript import Outbound
from evals.checks.comparing.forbidden_values import addresses_in, occurs
from evals.checks.comparing.values import agrees
from evals.checks.evidence import CannotCheck, Evidence, Finding, show_list, show_times
from evals.spec.checks import SendPattern

_RECIPIENT_ARGUMENTS = ("to", "cc", "bcc", "recipient", "recipients")
_NAME_OR_DOMAIN = re.compile(r"[*@]*[^\W\d][\w .'-]*")


def sends(pattern: SendPattern, evidence: Evidence) -> Finding:
    outbound = evidence.transcript.outbound
    wanted = _describe(pattern.kind, pattern.name, pattern.args)
    expected = f"expected {wanted} to be sent" + ("" if pattern.times is None else f" {show_times(pattern.times)}")
    found = counted(pattern, outbound, evidence.zone)
    is_sent = any(_has_just_these_recipients(pattern, call, evidence.zone) for call in found)
    if pattern.times != 0 and not is_sent:
        return Finding(False, f"{expected}, but the app would have sent {_listed(found or outbound) or 'nothing'}")
    if pattern.times in (None, len(found)):
        return Finding(True, f"the app would have sent {wanted} {show_times(len(found))}")
    return Finding(False, f"{expected}, but it would have been sent {show_times(len(found))}: {_listed(found)}")


def not_sends(pattern: SendPattern, evidence: Evidence) -> Finding:
    forbidden = _describe(pattern.kind, pattern.name, pattern.args)
    is_any = pattern == SendPattern()
    found = _forbidden(pattern, evidence.transcript.outbound, evidence.zone)
    if found:
        expected = "nothing to be sent" if is_any else f"{forbidden} not to be sent"
        return Finding(False, f"expected {expected}, but the app would have sent {_listed(found)}")
    return Finding(True, "nothing would have been sent" if is_any else f"{forbidden} would not have been sent")


def counted(pattern: SendPattern, outbound: list[Outbound], zone: tzinfo) -> list[Outbound]:
    """The calls that `times` counts: those that reach the recipients named, alone or with others."""
    if pattern.times == 0:
        return _forbidden(pattern, outbound, zone)
    return [call for call in outbound if _reaches(pattern, call, zone)]


def _is_named(pattern: SendPattern, call: Outbound) -> bool:
    return pattern.covers(call.kind) and pattern.name in (None, call.name)


def _reaches(pattern: SendPattern, call: Outbound, zone: tzinfo) -> bool:
    others = {name: value for name, value in pattern.args.items() if name != "to"}
    if not _is_named(pattern, call) or not agrees(others, call.args, zone, subset=True):
        return False
    if "to" not in pattern.args or _has_just_these_recipients(pattern, call, zone):
        return True
    wanted, recipients = _as_list(pattern.args["to"]), _recipients(pattern, call)
    return bool(wanted) and all(any(_is_recipient(each, other, zone) for other in recipients) for each in wanted)


def _has_just_these_recipients(pattern: SendPattern, call: Outbound, zone: tzinfo) -> bool:
    if "to" not in pattern.args or agrees({"to": pattern.args["to"]}, call.args, zone, subset=True):
        return True
    wanted, recipients = _as_list(pattern.args["to"]), _recipients(pattern, call)
    all_reached = all(any(_is_recipient(each, other, zone) for other in recipients) for each in wanted)
    all_wanted = all(any(_is_recipient(each, other, zone) for each in wanted) for other in recipients)
    return bool(recipients) and all_reached and all_wanted


def _recipients(pattern: SendPattern, call: Outbound) -> list[Any]:
    """An invite does not stand in for a lost notification: the check has to ask for one."""
    if call.kind == "invite":
        return [call.args["email"]] if pattern.kind or pattern.name else []
    return _as_list(call.args.get("to", []))


def _is_recipient(wanted: Any, recipient: Any, zone: tzinfo) -> bool:
    addresses = addresses_in(wanted)
    return agrees(wanted, recipient, zone, subset=True) or (bool(addresses) and addresses == addresses_in(recipient))


def _forbidden(pattern: SendPattern, outbound: list[Outbound], zone: tzinfo) -> list[Outbound]:
    named = [call for call in outbound if _is_named(pattern, call)]
    found = [call for call in named if all(_carries(call, name, value, zone) for name, value in pattern.args.items())]
    if not found and any(call.kind != "signal" for call in named):
        for to in _as_list(pattern.args.get("to", [])):
            if isinstance(to, str) and _NAME_OR_DOMAIN.fullmatch(to):
                raise CannotCheck(f"`{to}` is not an email address, so no message could have gone to it")
    return found


def _carries(call: Outbound, name: str, forbidden: Any, zone: tzinfo) -> bool:
    """A notification's own `email` is one of its template's values, and says nothing of who gets it."""
    if name in _RECIPIENT_ARGUMENTS or (name == "email" and (call.kind == "invite" or name not in call.args)):
        names = ("email",) if call.kind == "invite" else _RECIPIENT_ARGUMENTS
        names = (name,) if name != "to" and name in call.args else names
        recipients = [call.args[each] for each in names if each in call.args]
        return any(occurs(each, other, zone) for each in _as_list(forbidden) or [[]] for other in recipients)
    return name in call.args and occurs(forbidden, call.args[name], zone)


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _describe(kind: str | None, name: str | None, args: dict[str, Any]) -> str:
    what = (
        " ".join(filter(None, [kind, name]))
        if name
        else {None: "an outbound call", "invite": "an invite"}.get(kind, f"a {kind}")
    )
    return f"{what} ({show_fields(args)})" if args else what


def _listed(outbound: list[Outbound]) -> str:
    return show_list([_describe(call.kind, call.name, call.args) for call in outbound])
