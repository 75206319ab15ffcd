"""What builders are told of renames: old names that still stand, and what publishing will do about them."""

from collections.abc import Iterator
from contextlib import suppress

from psycopg import sql

from blueprint.common.problems import Mistake
from blueprint.common.text import plural
from blueprint.runtime.errors import CodeError, DatabaseUnavailable
from blueprint.runtime.live.live_data import LiveApp
from blueprint.spec.renames.leftovers import Passage, database_passages, passages_in, places_holding
from blueprint.spec.renames.names import declares, described
from blueprint.store import extensions
from blueprint.store.databases import live
from blueprint.store.models import Version

_TEXT_COLUMNS = """select n.nspname, c.relname, a.attname
from pg_attribute a join pg_class c on c.oid = a.attrelid join pg_namespace n on n.oid = c.relnamespace
join pg_type t on t.oid = a.atttypid
where c.relkind in ('r', 'p') and not c.relispartition and a.attnum > 0 and not a.attisdropped
and t.typcategory in ('S', 'E') and n.nspname !~ '^(pg_|_greenroom|information_schema$)' order by 1, 2, 3"""


def old_names_in_use(version: Version) -> list[str]:
    former = version.names.former_names(version.blueprint.app)
    passages = _passages(version, [str(path[-1]) for path in former]) if former else []
    return [
        f"`{path[-1]}` is now `{new}`, but the old name still stands in {', '.join(places)}."
        for path, new in former.items()
        if (places := places_holding(path, passages))
    ]


def with_rename_hint(mistake: Mistake, version: Version) -> str:
    """The mistake's message. If it is about a name that was changed, it says to what, in place of a guess."""
    for path, new in version.names.former_names(version.blueprint.app).items():
        noun = "argument" if len(path) > 2 else str(path[0]).removesuffix("s")
        opening, name, _ = mistake.message.partition(f" `{mistake.name}`.")
        if path[-1] == mistake.name and noun in opening:
            return f"{opening}{name} It was renamed to `{new}`."
    return mistake.message


def publishing_warnings(version: Version) -> list[str]:
    published = version.app.published
    return [*_names_that_changed_hands(published, version), *_live_rows(published, version)] if published else []


def _names_that_changed_hands(published: Version, version: Version) -> Iterator[str]:
    """Warns of an old name that another entry has taken, wherever the text that holds it is unchanged."""
    renaming = published.renaming_to(version)
    for path, new in renaming.of_entries_in_both.items():
        if len(path) == 2 and declares(renaming.after, path):
            texts = {passage.text for passage in _passages(published, [str(path[1])])}
            unchanged = [passage for passage in _passages(version, [str(path[1])]) if passage.text in texts]
            places = places_holding(path, unchanged)
            if places:
                change = f"What was {described(path)} is now `{new}`, and another has its name"
                yield f"{change}. Check which is meant in {', '.join(places)}."


def _live_rows(published: Version, version: Version) -> list[str]:
    renamed = published.renaming_to(version).of_entries_in_both
    roles = {str(path[1]): new for path, new in renamed.items() if path[0] == "roles"}
    if roles:
        # Publishing itself reports a database that cannot be reached.
        with suppress(CodeError, DatabaseUnavailable), live(published, LiveApp) as running:
            return [
                f"`{column}` is `{old}` in {plural(count, 'live row')}, and a rename changes no rows. "
                f"If that means the role, publish it with a migration that changes it to `{roles[old]}`."
                for column, old, count in _columns_holding(running, list(roles))
            ]
    return []


def _columns_holding(running: LiveApp, values: list[str]) -> Iterator[tuple[str, str, int]]:
    counting = sql.SQL("select {0}::text, count(*) from {1} where {0}::text = any({2}) group by 1")
    with running.reading() as connection, connection.guarded():
        for schema, table, column in connection.raw.execute(_TEXT_COLUMNS).fetchall():
            query = counting.format(sql.Identifier(column), sql.Identifier(schema, table), sql.Literal(values))
            for value, count in connection.raw.execute(query).fetchall():
                yield f"{table}.{column}", value, count


def _passages(version: Version, names: list[str]) -> list[Passage]:
    blueprint = version.blueprint
    in_sets = [passage for find in extensions.passage_finders for passage in find(version.app, names)]
    return [*passages_in(blueprint.app), *database_passages(blueprint.migrations), *in_sets]
