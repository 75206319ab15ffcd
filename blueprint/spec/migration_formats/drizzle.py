"""Drizzle's journal, which says which files run and in what order."""

import json
import time
from collections.abc import Mapping
from typing import Any

from blueprint.common.problems import InvalidFiles, Problem
from blueprint.spec.migration_formats.names import MIGRATIONS

JOURNAL = f"{MIGRATIONS}/meta/_journal.json"


def journal_files(files: Mapping[str, str]) -> list[str]:
    """Raises InvalidFiles."""
    journal = _read(files)
    if (dialect := journal.get("dialect", "pg")) not in ("pg", "postgresql"):
        raise InvalidFiles([Problem(JOURNAL, None, f"These migrations are for {dialect}. Greenroom runs Postgres.")])
    listed = list(dict.fromkeys(_file(entry) for entry in journal["entries"]))
    if missing := [name for name in listed if name not in files]:
        raise InvalidFiles(Problem(JOURNAL, None, f"It lists {name}, and there is no such file.") for name in missing)
    return listed


def with_journal_entry(files: Mapping[str, str], old: str | None, new: str | None) -> dict[str, str]:
    """The files, with the journal (if any) following a migration that was added, renamed or deleted."""
    if JOURNAL not in files or old == new:
        return dict(files)
    journal = _read(files)
    entries = journal["entries"]
    tag = new and new.removeprefix(f"{MIGRATIONS}/").removesuffix(".sql")
    if old:
        entries = [entry | {"tag": tag} if _file(entry) == old else entry for entry in entries]
    else:
        # Drizzle applies only what is dated after the last migration that it applied.
        times = [entry["when"] + 1 for entry in entries if isinstance(entry.get("when"), int)]
        index = max((entry["idx"] + 1 for entry in entries if isinstance(entry.get("idx"), int)), default=0)
        when, version = max([int(time.time() * 1000), *times]), journal.get("version", "7")
        entries = [*entries, {"idx": index, "version": version, "when": when, "tag": tag, "breakpoints": True}]
    return {**files, JOURNAL: json.dumps(journal | {"entries": [entry for entry in entries if entry["tag"]]}, indent=2)}


def _file(entry: dict[str, Any]) -> str:
    return f"{MIGRATIONS}/{entry['tag']}.sql"


def _read(files: Mapping[str, str]) -> dict[str, Any]:
    try:
        journal = json.loads(files[JOURNAL])
    except (ValueError, RecursionError) as error:
        problem = Problem(JOURNAL, getattr(error, "lineno", None), f"Drizzle's journal is not valid JSON: {error}.")
        raise InvalidFiles([problem]) from None
    entries = journal.get("entries") if isinstance(journal, dict) else None
    if not isinstance(entries, list) or not all(isinstance(e, dict) and isinstance(e.get("tag"), str) for e in entries):
        raise InvalidFiles([Problem(JOURNAL, None, "Drizzle's journal needs `entries`, each with a `tag`.")])
    return dict(journal)
