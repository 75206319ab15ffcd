from django.urls import URLPattern, URLResolver, include, path, register_converter

from blueprint.web.editors import (
    agent,
    data,
    entries,
    from_table,
    hooks,
    live_rows,
    migration_files,
    outbound,
    pages,
    roles,
    tools,
)
from blueprint.web.editors.addresses import NameConverter

register_converter(NameConverter, "name")


def _entry_urls(kind: entries.Kind) -> list[URLPattern]:
    start, given = "" if kind.section == kind.namespace else f"{kind.section}/", {"kind": kind}
    return [
        path(f"{start}new/", entries.edit, given, name=f"new_{kind.noun}"),
        path(f"{start}<name:name>/edit/", entries.edit, given, name=f"edit_{kind.noun}"),
        path(f"{start}<name:name>/delete/", entries.delete, given, name=f"delete_{kind.noun}"),
    ]


_SECTIONS = {
    "agent": [path("", agent.edit, name="index")],
    "roles": [path("", roles.index, name="index"), *_entry_urls(roles.Roles())],
    "tools": [
        path("", tools.index, name="index"),
        path("from-table/", from_table.add_tools, name="from_table"),
        *_entry_urls(tools.Tools()),
    ],
    "data": [
        path("", data.index, name="index"),
        path("migrations/new/", migration_files.edit, name="new_migration"),
        path("migrations/<name:name>/edit/", migration_files.edit, name="edit_migration"),
        path("migrations/<name:name>/delete/", migration_files.delete, name="delete_migration"),
        path("tables/<name:name>/rows/", live_rows.rows, name="rows"),
        *_entry_urls(hooks.Hooks()),
    ],
    "outbound": [
        path("", outbound.index, name="index"),
        *_entry_urls(outbound.Notifications()),
        *_entry_urls(outbound.Signals()),
    ],
    "pages": [path("", pages.index, name="index"), *_entry_urls(pages.Pages())],
}
urlpatterns: list[URLResolver] = [path(f"blueprint/{name}/", include((urls, name))) for name, urls in _SECTIONS.items()]
