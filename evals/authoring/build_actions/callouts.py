"""Says in words how eval sets changed, so that a case cannot be made to pass by being quietly weakened.

A change is safe only if it is sure to leave every old check as hard as it was. Anything else is called risky.
"""

from collections.abc import Iterator, Mapping

from blueprint.common.text import plural
from blueprint.runtime.wording import quote, show
from chat_agent.build.catalog import Callout
from chat_agent.build.draft import Draft
from evals.spec.folder import SECTION
from evals.spec.models import Case, EvalSet, PlacedCheck

_SETTINGS = {
    "seed": "its seed changed, so its cases start from other rows",
    "database": "whether its cases share a database changed",
    "now": "its clock changed",
    "http": "its canned web answers changed",
    "web_search": "its canned searches changed",
    "required": "whether publishing waits for it changed",
    "auto_run": "whether it runs by itself changed",
}
_SHAPING = {"role": "its role", "user": "its user", "now": "its clock", "goal": "its goal", "persona": "its persona"}


def set_callouts(before: Mapping[str, EvalSet], after: Mapping[str, EvalSet]) -> Iterator[Callout]:
    for slug, old in before.items():
        if slug not in after:
            gate = " Publishing will no longer wait for it." * old.spec.required
            yield Callout(SECTION, f"“{old.name}” is deleted, with its {plural(len(old.spec.cases), 'case')}.{gate}")
    for slug, new in after.items():
        if slug not in before:
            yield Callout(SECTION, f"“{new.name}” is a new set, with {plural(len(new.spec.cases), 'case')}.", False)
        elif new.spec != before[slug].spec:
            for text, is_risky in _changes(before[slug], new):
                yield Callout(SECTION, f"In “{new.name}”, {text}.", is_risky)


def user_callouts(before: Mapping[str, EvalSet], draft: Draft) -> Iterator[Callout]:
    """A role's user is kept in `app.yaml`, but changing it changes only what the cases test."""
    played = {case.role for eval_set in before.values() for case in eval_set.spec.cases if not case.user}
    for name, old in draft.start.blueprint.app.roles.items():
        new = draft.app.roles.get(draft.renames.get(("roles", name), name))
        if name in played and new and new.user != old.user:
            was, now = (role.user.email if role.user else "no named user" for role in (old, new))
            yield Callout(SECTION, f"The cases of the role `{name}` now run as {now}, and ran as {was}.")


def _changes(before: EvalSet, after: EvalSet) -> Iterator[tuple[str, bool]]:
    old, new = before.spec, after.spec
    yield from ((text, True) for key, text in _SETTINGS.items() if getattr(old, key) != getattr(new, key))
    if old.repeat != new.repeat:
        yield f"a run has {plural(new.repeat, 'trial')}, not {old.repeat}", new.repeat < old.repeat
    if before.name != after.name:
        yield f"the name changed from “{before.name}”", False
    was, now = ({case.title: case for case in spec.cases} for spec in (old, new))
    kept = [title for title in now if title in was]
    is_shared = new.database == "shared"
    yield from ((f"the case “{title}” is deleted", True) for title in was if title not in now)
    if kept != [title for title in was if title in now]:
        yield "the cases are in another order", is_shared
    last_kept = list(now).index(kept[-1]) if kept else -1
    for position, (title, case) in enumerate(now.items()):
        if title in was:
            yield from ((f"the case “{title}” {text}", risky) for text, risky in _case_changes(was[title], case))
        elif is_shared and position < last_kept:
            yield f"the new case “{title}” comes before older ones, and can change the rows that they find", True
        else:
            yield f"the case “{title}” is new", False


def _case_changes(old: Case, new: Case) -> Iterator[tuple[str, bool]]:
    if old.messages != new.messages:
        yield f"now says {quote(' / '.join(new.messages))}, and said {quote(' / '.join(old.messages))}", True
    changed = [words for key, words in _SHAPING.items() if getattr(old, key) != getattr(new, key)]
    if changed:
        yield f"has changed {' and '.join(changed)}", True
    was, now = ({placed.key: placed for placed in case.checks} for case in (old, new))
    yield from ((f"no longer checks {_in_words(placed)}", True) for key, placed in was.items() if key not in now)
    yield from ((f"now checks {_in_words(placed)}", False) for key, placed in now.items() if key not in was)


def _in_words(placed: PlacedCheck) -> str:
    expected = placed.check.as_data()[placed.check.kind]
    turn = f" in turn {placed.turn}" if placed.turn else ""
    return f"`{placed.check.kind}: {'any' if expected == {} else show(expected)}`{turn}"
