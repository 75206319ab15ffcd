"""Checks that the parts of `app.yaml` name only things that exist."""

import keyword
from collections.abc import Iterable, Iterator

from blueprint.common.problems import KeyPath, Mistake
from blueprint.common.text import suggest
from blueprint.spec.models import AppFile, Page, Tool
from blueprint.spec.sql_lexer import placeholder_names, split_statements


def app_mistakes(app: AppFile) -> Iterator[Mistake]:
    for name, role in app.roles.items():
        if role.profile:
            yield from unbound_placeholders(("roles", name, "profile"), role.profile, [])
    for name, tool in app.tools.items():
        for index, role_name in enumerate(tool.roles or ()):
            yield from unknown_name(("tools", name, "roles", index), "role", role_name, app.roles)
        yield from _parameter_mistakes(("tools", name, "parameters"), tool)
        if tool.sql:
            yield from unbound_placeholders(("tools", name, "sql"), tool.sql, tool.parameters)
    for index, example in enumerate(app.agent.examples):
        yield from unknown_name(("agent", "examples", index, "role"), "role", example.role, app.roles)
        yield from unknown_name(("agent", "examples", index, "tool"), "tool", example.tool, app.tools)
    for name, page in app.pages.items():
        yield from _page_mistakes(("pages", name), page, app)


def unknown_name(path: KeyPath, noun: str, name: str | None, known: Iterable[str]) -> Iterator[Mistake]:
    if name is not None and name not in known:
        yield Mistake(path, f"There is no {noun} `{name}`. {suggest(name, known)}", name)


def unbound_placeholders(path: KeyPath, sql: str, parameters: Iterable[str]) -> Iterator[Mistake]:
    known = [*parameters, "now", "me.email", "me.role"]
    for name in dict.fromkeys(placeholder_names(sql)):
        if name not in known and not name.startswith("me."):
            yield Mistake(path, f"The SQL uses `:{name}`, which nothing gives it. {suggest(name, known)}")


def _page_mistakes(path: KeyPath, page: Page, app: AppFile) -> Iterator[Mistake]:
    for index, role in enumerate(page.roles or ()):
        yield from unknown_name((*path, "roles", index), "role", role, app.roles)
    for index, block in enumerate(page.blocks):
        at = (*path, "blocks", index)
        if block.table:
            yield from unbound_placeholders((*at, "table"), block.table, [])
            if len(list(split_statements(block.table))) != 1:
                yield Mistake((*at, "table"), "A table's query is one statement.")
        yield from unknown_name((*at, "form"), "tool", block.form, app.tools)
        if block.form in app.tools and not any(block.form in app.tools_for(role) for role in app.roles_of(page)):
            yield Mistake((*at, "form"), f"No role that sees this page may use the tool `{block.form}`.")


def _parameter_mistakes(path: KeyPath, tool: Tool) -> Iterator[Mistake]:
    for name in tool.parameters:
        if name in ("me", "now"):
            yield Mistake((*path, name), f"A parameter cannot be named `{name}`: every tool is given that.")
        elif not name.isidentifier() or (tool.python and keyword.iskeyword(name)):
            advice = "Use letters, digits and `_`, and no Python keyword."
            yield Mistake((*path, name), f"The tool's code cannot refer to a parameter named `{name}`. {advice}")
