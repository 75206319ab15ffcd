"""Misfits: code that is sure to break when it is reached. This finds those in Python, which need no database."""

import ast
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from blueprint.common.text import suggest
from blueprint.spec.analysis.parsed_python import ParsedPython
from blueprint.spec.analysis.uses import SUBJECT_ARGUMENTS, Place, python_in, subject_argument
from blueprint.spec.models import AppFile
from blueprint.spec.notification_templates import slots_of
from blueprint.spec.sql_lexer import placeholder_names


@dataclass(frozen=True)
class Misfit:
    """Code that is sure to break, such as a query on a missing column or a call with an undefined name."""

    place: Place
    message: str
    kind: Literal["syntax", "writes", "name", "routine"] = "name"
    """No migration can mend the first two. A `routine` is in a database function that the place's code sets off."""
    sql: str | None = None
    """The query that it is in."""

    def __str__(self) -> str:
        return f"In {'the SQL of ' if self.sql else ''}{self.place}: {self.message}"


def parsed_python_in(app: AppFile) -> dict[Place, ParsedPython]:
    return {
        place: ParsedPython(text, app.tools[place.name].parameters if place.section == "tools" else ("old", "new"))
        for place, text in python_in(app)
    }


def python_misfits(app: AppFile, bodies: Mapping[Place, ParsedPython]) -> Iterator[Misfit]:
    for place, body in bodies.items():
        for name, line in body.undefined_names().items():
            advice = f" Add `import {name}` at the top." if name in sys.stdlib_module_names else ""
            yield Misfit(place, f"Line {line}: `{name}` is not defined.{advice}")
        for function in SUBJECT_ARGUMENTS:
            for call in body.calls_to(function):
                yield from (Misfit(place, problem) for problem in _call_problems(app, body, function, call))


def subject_of(body: ParsedPython, function: str, call: ast.Call) -> str | None:
    """The query, or the name of what is sent. None if the code works it out as it runs."""
    argument = subject_argument(call, function)
    return body.text_of(argument) if argument else None


def _call_problems(app: AppFile, body: ParsedPython, function: str, call: ast.Call) -> Iterator[str]:
    subject = subject_of(body, function, call)
    if subject is None:
        return
    keywords = [each.arg for each in call.keywords]
    knows_keywords = None not in keywords
    sendable = {"notify": list(app.notifications), "signal": list(app.signals), "invite": list(app.roles)}
    declared = sendable.get(function)
    if declared is not None and subject not in declared:
        noun = {"notify": "notification", "invite": "role"}.get(function, function)
        yield f"There is no {noun} `{subject}`. {suggest(subject, declared)}"
    elif function == "sql" and knows_keywords:
        for name in placeholder_names(subject):
            if name not in (*keywords, "now") and not name.startswith("me."):
                yield f"A query uses `:{name}`, but `sql` is not given `{name}=`."
    elif function == "notify" and knows_keywords:
        notification = app.notifications[subject]
        for name in slots_of(f"{notification.subject} {notification.body}"):
            if name not in (*keywords, "to"):
                yield f"The notification `{subject}` needs `{name}`, which `notify` is not given."
