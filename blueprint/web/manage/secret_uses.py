"""Finds the secrets that an app's code asks for by name."""

import ast
import warnings
from collections.abc import Iterable, Iterator

from blueprint.runtime.secrets import canonical_name
from blueprint.spec.models import AppFile


def secret_uses(apps: Iterable[AppFile]) -> dict[str, list[str]]:
    """For each secret, the tools and hooks that ask for it."""
    uses: dict[str, set[str]] = {}
    for app in apps:
        bodies = [(name, tool.python) for name, tool in app.tools.items()]
        bodies += [(name, hook.python) for name, hook in app.hooks.items()]
        for user, body in bodies:
            for name in _names_asked_for(body or ""):
                uses.setdefault(canonical_name(name), set()).add(user)
    return {name: sorted(users) for name, users in uses.items()}


def _names_asked_for(body: str) -> Iterator[str]:
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(body)
    for node in ast.walk(tree):
        match node:
            case (
                ast.Call(func=ast.Name(id="secret"), args=[ast.Constant(value=str(name))])
                | ast.Call(func=ast.Name(id="secret"), keywords=[ast.keyword(value=ast.Constant(value=str(name)))])
            ):
                yield name
