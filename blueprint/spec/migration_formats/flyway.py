"""Flyway's folders: versions, repeatable files, baselines, callbacks and placeholders."""

import dataclasses
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import PurePosixPath

from blueprint.common.problems import Problem
from blueprint.spec.migration_formats.notes import Notes
from blueprint.spec.migration_formats.statements import adapt
from blueprint.spec.models import Migration
from blueprint.spec.sql_lexer import split_statements

_VERSIONED = re.compile(r"(?P<kind>[VB])(?P<version>[0-9]{1,30}(?:[._][0-9]{1,30})*)(?:__.*)?")
_CALLBACK = re.compile(r"((?:before|after)[A-Z][A-Za-z]+|createSchema)(?:__.*)?")
_PART_OF_MIGRATING = re.compile(r"createSchema|beforeCreateSchema|afterConnect|(before|after)EachMigrate(Statement)?")
_DEFAULT_SCHEMA = "${flyway:defaultSchema}"


def is_flyway(names: Collection[str]) -> bool:
    stems = [PurePosixPath(name).stem for name in names]
    has_its_names = any(stem.startswith("R__") or ("__" in stem and _VERSIONED.fullmatch(stem)) for stem in stems)
    return has_its_names and not any(stem[:1].isdigit() for stem in stems)


def version_of(file: str) -> tuple[int, ...] | None:
    found = _VERSIONED.fullmatch(PurePosixPath(file).stem)
    if not found:
        return None
    parts = [int(part) for part in re.split("[._]", found["version"])]
    while len(parts) > 1 and parts[-1] == 0:
        parts.pop()
    return tuple(parts)


def is_baseline(file: str) -> bool:
    return PurePosixPath(file).name.startswith("B") and "__" in file and version_of(file) is not None


def runs_again(file: str) -> bool:
    """Whether it is a repeatable file or a callback, which may change after live data has had it."""
    stem = PurePosixPath(file).stem
    return stem.startswith("R__") or bool(_CALLBACK.fullmatch(stem))


def with_placeholders(step: Migration, files: Mapping[str, str]) -> Migration:
    if not replaces_placeholders(step.file, files):
        return step
    return dataclasses.replace(step, sql=re.sub(re.escape(_DEFAULT_SCHEMA), "public", step.sql, flags=re.IGNORECASE))


def replaces_placeholders(file: str, files: Mapping[str, str]) -> bool:
    return not re.search(r"(?im)^\s*placeholderReplacement\s*=\s*false", files.get(f"{file}.conf", ""))


def in_order(steps: Sequence[Migration], notes: Notes, problems: list[Problem]) -> list[Migration]:
    versioned, repeatable = [], []
    events = ("beforeMigrate", "afterVersioned", "beforeRepeatables", "afterMigrateApplied", "afterMigrate")
    callbacks: dict[str, list[Migration]] = {event: [] for event in events}
    for step in steps:
        stem = PurePosixPath(step.file).stem
        event = found[1] if (found := _CALLBACK.fullmatch(stem)) else ""
        if version_of(step.file):
            versioned.append(step)
        elif stem.startswith("R__"):
            repeatable.append(dataclasses.replace(step, runs="when_changed"))
        elif event in callbacks:
            callbacks[event].append(dataclasses.replace(step, runs="with_others"))
        elif _PART_OF_MIGRATING.fullmatch(event) and any(adapt(each).statement for each in split_statements(step.sql)):
            advice = "Move its SQL into the migrations, or into `beforeMigrate.sql` or `afterMigrate.sql`."
            problems.append(Problem(step.file, None, f"Flyway's `{event}` callback is not supported. {advice}"))
        elif event:
            notes.add("Not run: Flyway callbacks that have no part in making the tables.", step.file)
        else:
            notes.add("Not run, as in Flyway: files not named like `V1__name.sql` or `R__name.sql`.", step.file)
    versioned.sort(key=lambda step: (version_of(step.file), is_baseline(step.file)))
    repeatable.sort(key=lambda step: PurePosixPath(step.file).stem.replace("_", " "))
    problems += _repeated_versions(versioned)
    history = _from_last_baseline(versioned)
    for step in versioned:
        if step.file not in {kept.file for kept in history}:
            notes.add(f"Not run on a new database: what the baseline {history[0].file} replaces.", step.file)
    first, after_versioned, before_repeatable, applied, last = callbacks.values()
    return [*first, *history, *after_versioned, *before_repeatable, *repeatable, *applied, *last]


def _from_last_baseline(versioned: Sequence[Migration]) -> list[Migration]:
    history: list[Migration] = []
    for step in versioned:
        if is_baseline(step.file):
            history = [dataclasses.replace(step, replaces=tuple(history))]
        else:
            history.append(step)
    return history


def _repeated_versions(versioned: Sequence[Migration]) -> Iterator[Problem]:
    for one, other in pairwise(versioned):
        if (version_of(one.file), is_baseline(one.file)) == (version_of(other.file), is_baseline(other.file)):
            advice = "Renumber one. If they are for different kinds of database, keep only those for Postgres."
            yield Problem(other.file, None, f"{one.file} has the same version. {advice}")
