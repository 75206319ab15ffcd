"""What a file's name says: its place in the order, and whether it undoes a migration or is not SQL."""

import re
from collections.abc import Collection, Iterator
from pathlib import PurePosixPath

from blueprint.common.problems import Problem

MIGRATIONS = "migrations"
SQL_SUFFIXES = (".sql", ".pgsql", ".psql")
_CODE_SUFFIXES = (".js", ".mjs", ".cjs", ".ts", ".go", ".py", ".rb", ".java", ".kt", ".php", ".exs", ".cs", ".rs")
_SCRIPT_SUFFIXES = (*_CODE_SUFFIXES, ".sh", ".xml", ".yaml", ".yml")
_DUMP_SUFFIXES = (".dump", ".backup", ".gz", ".tar", ".zip", ".bz2", ".zst")
_DOWN_WORDS = frozenset({"down", "downgrade", "undo", "rollback", "revert"})
_DOWN_FOLDERS = _DOWN_WORDS | {f"{word}s" for word in _DOWN_WORDS}
_UP_WORDS = frozenset({"up", "upgrade", "do", "deploy", "apply", "forward"})
_FLYWAY_UNDO = re.compile(r"U[0-9][0-9._]*__.*")
_NUMBERED = re.compile(r"[VvMm]?[0-9]|R__|up\.")


def natural_order(name: str) -> tuple[list[str | int], str]:
    parts = re.split(r"([0-9]+)", str(PurePosixPath(name).with_suffix("")).casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def is_sql(name: str) -> bool:
    return name.lower().endswith(SQL_SUFFIXES)


def is_script(name: str) -> bool:
    return name.lower().endswith(_SCRIPT_SUFFIXES)


def may_be_dump(name: str) -> bool:
    return name.lower().endswith(_DUMP_SUFFIXES)


def packed_dump_advice(name: str, data: bytes) -> str | None:
    if data.startswith(b"PGDMP") or name.lower().endswith(".tar"):
        return (
            "This is a dump in pg_dump's custom, directory or tar format. "
            "Turn it into SQL with `pg_restore --file=schema.sql DUMP`, and keep only that."
        )
    if may_be_dump(name):
        return "Only plain SQL is read. Unpack this file if it is packed, and end its name in `.sql`."
    return None


def down_files(names: Collection[str]) -> set[str]:
    """`3_thumbs_down.sql` is an ordinary migration, unless `3_thumbs.sql` or `3_thumbs_up.sql` is beside it."""
    twins = {_without(_UP_WORDS, name) for name in names if not _DOWN_WORDS.intersection(_words(name))}
    return {
        name
        for name in names
        if _is_plainly_down(name)
        or (
            _DOWN_WORDS.intersection(_words(name))
            and _without(_DOWN_WORDS | _UP_WORDS, name) in twins
            and not PurePosixPath(name).name.startswith("R__")
        )
    }


def doubtful_files(names: Collection[str]) -> Iterator[Problem]:
    """Of the files that would run, those that may as well be the way back from another with the same number."""
    for name in names:
        words, folder = _words(name), PurePosixPath(name).parent
        if len(words) > 1 and words[0].isdigit() and words[-1] in _DOWN_WORDS:
            for other in names:
                if other != name and _words(other)[:1] == words[:1] and PurePosixPath(other).parent == folder:
                    advice = "If it does, end its name in `.down.sql`. If not, give it a number of its own."
                    yield Problem(name, None, f"This may undo {other}. {advice}")
                    break


def is_code_migration(name: str, *, has_sql: bool) -> bool:
    """Whether a script is itself a migration, and not code kept beside the SQL to run it, such as `embed.go`."""
    base = PurePosixPath(name).name
    if _is_plainly_down(name) or base.endswith("_test.go"):
        return False
    return bool(_NUMBERED.match(base)) or (not has_sql and base.endswith(_CODE_SUFFIXES))


def _is_plainly_down(name: str) -> bool:
    path, words = PurePosixPath(name.lower()), _words(name)
    named = [word for word in words if not word.isdigit()]
    return bool(
        _DOWN_FOLDERS.intersection(path.parts[1:-1])
        or _DOWN_WORDS.intersection(path.stem.split("."))
        or _DOWN_WORDS.intersection(words[:1])
        or named == ["down"]
        or _FLYWAY_UNDO.fullmatch(PurePosixPath(name).name)
    )


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", PurePosixPath(name).stem.lower())


def _without(words: frozenset[str], name: str) -> tuple[str, ...]:
    return (str(PurePosixPath(name).parent), *(word for word in _words(name) if word not in words))
