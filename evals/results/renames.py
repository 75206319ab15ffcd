"""Eval sets, and their results, under the names that a rename gives."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Any

from blueprint.common.problems import InvalidFiles
from blueprint.spec.folder import Files
from blueprint.spec.renames.leftovers import Passage
from blueprint.spec.renames.names import Renaming, declares
from evals.results.records import RunResult
from evals.spec.folder import SECTION
from evals.spec.models import EvalSet, SetSpec
from evals.spec.set_file import SetFile

_Data = dict[str, Any]
_SECTION_OF_KIND = {
    "notification": "notifications",
    "hook_notify": "notifications",
    "signal": "signals",
    "invite": "roles",
}


def renamed_spec(spec: SetSpec, renaming: Renaming) -> SetSpec:
    data, renaming = spec.as_data(), _for_sets(renaming)
    for case in data["cases"]:
        case["role"] = renaming.name("roles", case["role"])
        for holder in (case, *case.get("turns", ())):
            if "expect" in holder:
                holder["expect"] = [new for check in holder["expect"] for new in _renamed_checks(check, renaming)]
    return SetSpec.parse(data)


def renamed_files(folder: Files, renaming: Renaming) -> Files:
    """The sets of the folder that change."""
    changed = {}
    for file, text in folder.items():
        if not (renaming.names and file.startswith(f"{SECTION}/")):
            continue
        try:
            set_file = SetFile(file, text)
        except InvalidFiles:
            # A pushed file's mistakes are reported when it is stored, with those of the rest.
            continue
        spec = renamed_spec(set_file.spec, renaming)
        if spec.as_data() != set_file.spec.as_data():
            changed[file] = set_file.changed_to(spec)
    return changed


def renamed_result(result: RunResult, played: EvalSet, renaming: Renaming) -> RunResult:
    """With the fingerprints that it would have after the rename, so that no case looks edited."""
    if not renaming.names:
        return result
    renamed, result = replace(played, spec=renamed_spec(played.spec, renaming)), result.model_copy(deep=True)
    result.set_digest = renamed.digest
    for case, was, now in zip(result.cases, played.spec.cases, renamed.spec.cases, strict=False):
        case.digest, case.script_digest = now.digest, now.script_digest
        if len(was.checks) == len(now.checks):
            keys = {old.key: new.key for old, new in zip(was.checks, now.checks, strict=True)}
            for check in (check for trial in case.trials for check in trial.checks):
                check.key = keys.get(check.key, check.key)
    return result


@lru_cache(maxsize=64)
def passages_of(file: str, text: str) -> tuple[Passage, ...]:
    """The code and prose of a set, which may or may not mean the thing that was renamed."""
    spec, place = SetFile(file, text).spec, f"the eval set `{PurePosixPath(file).stem}`"
    passages = [Passage(place, spec.seed.python or "", "python")]
    for check in (placed.check for case in spec.cases for placed in case.checks):
        if check.query and ":me.role" in check.query.sql:
            passages.append(Passage(place, check.query.sql, "sql"))
        elif check.score:
            passages.append(Passage(place, check.score.criteria, "prose"))
        elif isinstance(check.expected, str):
            passages.append(Passage(place, check.expected, "prose"))
    return tuple(dict.fromkeys(passages))


def _for_sets(renaming: Renaming) -> Renaming:
    """A name that meant nothing before, and would mean nothing after, is left as the builder wrote it."""
    names = {
        path: new
        for path, new in renaming.names.items()
        if declares(renaming.before, path) or declares(renaming.after, renaming.new_path(path))
    }
    return replace(renaming, names=names)


def _renamed_checks(check: _Data, renaming: Renaming) -> Iterator[_Data]:
    ((kind, expected),) = check.items()
    if kind in ("calls", "not_calls"):
        _rename_call(expected, renaming)
    elif kind == "ends_like":
        for call in expected["calls"]:
            _rename_call(call, renaming)
    elif kind in ("sends", "not_sends"):
        patterns = _renamed_patterns(expected, renaming)
        if kind == "not_sends" or expected.get("times") == 0:
            # A ban on a name that a notification and a signal shared still bans both.
            yield from ({kind: pattern} for pattern in patterns)
            return
        check = {kind: patterns[0]}
    yield check


def _rename_call(call: _Data, renaming: Renaming) -> None:
    if "args" in call:
        call["args"] = {renaming.parameter(call["tool"], name): value for name, value in call["args"].items()}
    call["tool"] = renaming.name("tools", call["tool"])


def _renamed_patterns(pattern: _Data, renaming: Renaming) -> list[_Data]:
    """One for each name that what it matched now goes by, the likeliest first."""
    name, args = pattern.get("name"), pattern.get("args", {})
    sections = [_SECTION_OF_KIND[pattern["kind"]]] if "kind" in pattern else ["notifications", "signals", "roles"]
    if name is not None:
        owners = [each for each in sections if declares(renaming.before, (each, name))]
        sections = owners or [each for each in sections if (each, name) in renaming.names]
    elif args.keys() <= {"role", "email", "to"} and "roles" in sections:
        sections = ["roles"]
    patterns: list[_Data] = []
    for section in sorted(sections, key=lambda each: each != "roles" or "role" not in args):
        renamed = deepcopy(pattern)
        if name is not None:
            renamed["name"] = renaming.name(section, name)
        if section == "roles" and isinstance(args.get("role"), str) and (name or len(sections) == 1):
            renamed["args"]["role"] = renaming.name("roles", args["role"])
        if renamed not in patterns:
            patterns.append(renamed)
    return patterns or [pattern]
