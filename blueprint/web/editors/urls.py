import re

from django.urls import URLPattern, URLResolver, include, path, register_converter

from blueprint.web.editors import agent, entries, entry_kinds, from_table, listings, live_rows, migration_files


class NameConverter:
    """Any name as one segment. Servers decode `%2F` and browsers drop `..`, so those are spelled with `~`."""

    regex = "[^/]+"

    def to_url(self, name: str) -> str:
        return re.sub(r"[~/\x00-\x1f]|\A\.(?=\.?\Z)", lambda found: f"~{ord(found.group()):02X}", name)

    def to_python(self, segment: str) -> str:
        return re.sub("~([0-7][0-9A-F])", lambda found: chr(int(found.group(1), 16)), segment)


register_converter(NameConverter, "name")


def _entry_urls(kind: entries.EntryKind) -> list[URLPattern]:
    start = "" if kind.section == kind.namespace else f"{kind.section}/"
    given = {"kind": kind}
    return [
        path(f"{start}new/", entries.edit, given, name=f"new_{kind.noun}"),
        path(f"{start}<name:name>/edit/", entries.edit, given, name=f"edit_{kind.noun}"),
        path(f"{start}<name:name>/delete/", entries.delete, given, name=f"delete_{kind.noun}"),
    ]


_SECTIONS = {
    "agent": [path("", agent.edit, name="index")],
    "roles": [path("", listings.roles, name="index"), *_entry_urls(entry_kinds.Roles())],
    "tools": [
        path("", listings.tools, name="index"),
        path("from-table/", from_table.add_tools, name="from_table"),
        *_entry_urls(entry_kinds.Tools()),
    ],
    "data": [
        path("", listings.data, name="index"),
        path("migrations/new/", migration_files.edit, name="new_migration"),
        path("migrations/<name:name>/edit/", migration_files.edit, name="edit_migration"),
        path("migrations/<name:name>/delete/", migration_files.delete, name="delete_migration"),
        path("tables/<name:name>/rows/", live_rows.rows, name="rows"),
        *_entry_urls(entry_kinds.Hooks()),
    ],
    "outbound": [
        path("", listings.outbound, name="index"),
        *_entry_urls(entry_kinds.Notifications()),
        *_entry_urls(entry_kinds.Signals()),
    ],
    "pages": [path("", listings.pages, name="index"), *_entry_urls(entry_kinds.Pages())],
}
urlpatterns: list[URLResolver] = [path(f"blueprint/{name}/", include((urls, name))) for name, urls in _SECTIONS.items()]
