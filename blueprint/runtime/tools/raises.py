"""Tells a ValueError that builder code meant from one that it ran into, as in `int("soon")`.

The sandbox's traceback cannot: an error that passes through a `try` loses its place. So each `raise` reports its
message, which is all of an error that leaves the sandbox.
"""

import ast
import warnings
from collections.abc import Iterable

from blueprint.runtime.errors import Refusal
from blueprint.spec.code import as_function_call

REPORT = "_greenroom_report"
_MESSAGE_START = 1000
_RAISING = "_greenroom_raising"
_DEFINITION = f"""def {_RAISING}(error):
 {REPORT}(f"{{error}}"[:{_MESSAGE_START}])
 return error"""


def script_reporting_raises(body: str, names: Iterable[str]) -> str:
    """As `as_function_call` gives it, with each line of the body keeping its number."""
    places = []
    for raised in _raised_in(body):
        places.append((raised.lineno, raised.col_offset, f" {_RAISING}("))
        places.append((raised.end_lineno or 0, raised.end_col_offset or 0, ")"))
    if not places:
        return as_function_call(body, names)
    # Columns count bytes.
    lines = body.encode().splitlines(keepends=True)
    for line, column, text in sorted(places, reverse=True):
        lines[line - 1] = lines[line - 1][:column] + text.encode() + lines[line - 1][column:]
    function, _, call = as_function_call(b"".join(lines).decode(), names).rpartition("\n")
    return "\n".join([function, _DEFINITION, call])


def _raised_in(body: str) -> list[ast.expr]:
    """Leaves out an error that is only passed on, as in `except ValueError as error: raise error`."""
    with warnings.catch_warnings(action="ignore"):
        nodes = list(ast.walk(ast.parse(body)))
    passed_on = {
        node
        for handler in nodes
        if isinstance(handler, ast.ExceptHandler)
        for node in ast.walk(handler)
        if isinstance(node, ast.Name) and node.id == handler.name
    }
    return [node.exc for node in nodes if isinstance(node, ast.Raise) and node.exc and node.exc not in passed_on]


class RaisedMessages:
    """The errors that one run of builder code raised on purpose, or was refused with."""

    def __init__(self) -> None:
        # Hashes, so that a loop of long messages takes little memory. A bare `raise ValueError` has no message.
        self._meant = {hash("")}

    def report(self, message: str) -> None:
        self._meant.add(hash(message[:_MESSAGE_START]))

    def note_refusal(self, refusal: Refusal) -> None:
        """A hook's accident is still one when it reaches the tool through `sql()`."""
        if not refusal.accident:
            self.report(refusal.message)

    def was_meant(self, message: str) -> bool:
        return hash(message[:_MESSAGE_START]) in self._meant
