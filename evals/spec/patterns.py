"""Finds what a check on calls or sends asks for that the app can never do."""

import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from functools import lru_cache

from blueprint.common.problems import KeyPath, Mistake
from blueprint.common.text import suggest
from blueprint.spec.analysis.uses import HostCall, Place, calls_in, python_in, sends_indirectly
from blueprint.spec.models import AppFile
from blueprint.spec.references import unknown_name
from chat_agent.agent.transcript import ToolCall
from evals.spec.checks import CallPattern, Check, SendPattern

_ALWAYS_SENT = {"notification": ("to",), "hook_notify": ("to",), "signal": (), "invite": ("email", "role")}
_AS_ALIKE_AS_A_TYPO = 0.75


def may_never_match(path: KeyPath, check: Check, app: AppFile) -> Iterator[Mistake]:
    if isinstance(check.expected, SendPattern):
        yield from _wrong_kind(path, check.expected, app)
    if isinstance(check.expected, CallPattern):
        yield from _outside_enums(path, check.expected, app)


def never_matches(path: KeyPath, check: Check, app: AppFile) -> Iterator[Mistake]:
    pattern = check.expected
    if isinstance(pattern, CallPattern) and pattern.tool in app.tools:
        for name in pattern.args:
            yield from unknown_name((*path, "args", name), "argument", name, app.tools[pattern.tool].parameters)
    elif isinstance(pattern, SendPattern):
        if pattern.args and (passed := _arguments_sent(pattern, app)) is not None:
            for name in pattern.args:
                if not (name == "to" and _may_name_someone_invited(pattern, app)):
                    yield from unknown_name((*path, "args", name), "argument", name, passed)
        names = [name for kind, group in _declared(app).items() if pattern.covers(kind) for name in group]
        noun = {None: "notification, signal or role", "invite": "role", "hook_notify": "notification"}
        yield from unknown_name(
            (*path, "name"), noun.get(pattern.kind) or str(pattern.kind), pattern.name, dict.fromkeys(names)
        )


def slip_in_a_ban(check: Check, app: AppFile, made: list[ToolCall]) -> str | None:
    """Why a pass would prove nothing, for the mistakes that do not stop a set from loading."""
    pattern = check.expected
    if not (check.not_calls or getattr(pattern, "times", None) == 0):
        return None
    for mistake in never_matches((), check, app):
        return mistake.message
    if not isinstance(pattern, CallPattern):
        return None
    for name, value, choices in _unknown_choices(pattern, app):
        meant = next(iter(get_close_matches(value, choices, n=1, cutoff=_AS_ALIKE_AS_A_TYPO)), None)
        if meant and any(call.tool == pattern.tool and call.args.get(name) == meant for call in made):
            return f"`{value}` is not one of the values of `{name}`. Did you mean `{meant}`, which the agent used?"
    return None


def _may_name_someone_invited(pattern: SendPattern, app: AppFile) -> bool:
    to = pattern.args["to"]
    is_address = not isinstance(to, str) or "@" in to
    return is_address and pattern.covers("invite") and pattern.name in (None, *app.roles)


def _declared(app: AppFile) -> dict[str, Iterable[str]]:
    return {
        "notification": app.notifications,
        "hook_notify": app.notifications,
        "signal": app.signals,
        "invite": app.roles,
    }


def _hides_senders(app: AppFile) -> bool:
    return any(_sends_indirectly(body) for _, body in python_in(app) if body)


def _senders(app: AppFile, name: str | None) -> Iterator[tuple[str, HostCall]]:
    """The calls in the app's code that may send something of this name, each with its kind."""
    for place, body in python_in(app):
        for call in _calls_in(place, body) if body else ():
            if call.function != "sql" and (name is None or call.subject in (None, name)):
                notified = "hook_notify" if place.section == "hooks" else "notification"
                yield notified if call.function == "notify" else call.function, call


def _arguments_sent(pattern: SendPattern, app: AppFile) -> list[str] | None:
    """None if reading the code cannot tell."""
    if pattern.kind == "invite":
        return ["email", "role"]
    if _hides_senders(app):
        return None
    kinds = [
        kind
        for kind, names in _declared(app).items()
        if pattern.covers(kind) and (pattern.name is None or pattern.name in names)
    ]
    calls = [call for kind, call in _senders(app, pattern.name) if kind in kinds]
    if not calls:
        # A check may guard against a call that the app does not make yet, so any name in its code will do.
        code = "\n".join(body for _, body in python_in(app) if body)
        named = ["to", "email", "role", *re.findall(r"[(,]\s*(\w+)\s*=", code)]
        return None if "**" in code else list(dict.fromkeys(named))
    passed = {name for kind in kinds for name in _ALWAYS_SENT[kind]}
    for call in calls:
        if call.keywords is None:
            return None
        passed.update(call.keywords)
    return sorted(passed)


def _wrong_kind(path: KeyPath, pattern: SendPattern, app: AppFile) -> Iterator[Mistake]:
    if pattern.name and pattern.kind == "hook_notify" and not _hides_senders(app):
        kinds = {kind for kind, _ in _senders(app, pattern.name)}
        if "notification" in kinds and "hook_notify" not in kinds:
            yield Mistake(path, f"Only tools send `{pattern.name}`, so its kind is `notification`.")


def _outside_enums(path: KeyPath, pattern: CallPattern, app: AppFile) -> Iterator[Mistake]:
    """Only a warning, because `not_calls` may be there to forbid an attempt that would be rejected."""
    for name, value, choices in _unknown_choices(pattern, app):
        yield Mistake(path, f"`{value}` is not one of the values of `{name}`. {suggest(value, choices)}")


def _unknown_choices(pattern: CallPattern, app: AppFile) -> Iterator[tuple[str, str, list[str]]]:
    parameters = app.tools[pattern.tool].parameters if pattern.tool in app.tools else {}
    for name, value in pattern.args.items():
        choices = [str(choice) for choice in parameters.get(name, {}).get("enum", ())]
        if choices and isinstance(value, str) and value not in choices:
            yield name, value, choices


@lru_cache(maxsize=256)
def _calls_in(place: Place, body: str) -> tuple[HostCall, ...]:
    """A set may have thousands of checks on the same code."""
    return tuple(calls_in(place, body))


_sends_indirectly = lru_cache(maxsize=256)(sends_indirectly)
