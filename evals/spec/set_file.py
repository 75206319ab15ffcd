"""Changes a set's file, and keeps the rest of its text."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from ruamel.yaml.error import YAMLError

from blueprint.spec import limits
from blueprint.spec.problems import InvalidFiles, Problem
from blueprint.spec.text import unix_newlines
from blueprint.spec.yaml_patcher import patch_yaml, rewrite_yaml
from blueprint.spec.yaml_reader import Document, read_yaml
from blueprint.spec.yaml_writer import write_yaml
from evals.spec.models import Case, SetSpec


class SetFile:
    """`text` is None for a set that is new. Raises InvalidFiles."""

    def __init__(self, file: str, text: str | None) -> None:
        self.file, self._text = file, text
        self.document = Document(file, {}, {}, {}) if text is None else read_yaml(file, text)
        self.spec = self.document.parse(SetSpec)

    def with_cases(self, cases: Sequence[Case], *, replace: bool) -> str:
        added = [_abbreviated(case.as_data()) for case in cases]
        if self._text is None:
            return self._within_limits(write_yaml({"version": 1, "cases": added}))
        kept = [] if replace or not self.spec.cases else self.document.data["cases"]
        spliced = self._within_limits(self._spliced(self._text, added, keep=bool(kept)))
        with suppress(InvalidFiles):
            data = read_yaml(self.file, spliced).data
            if len(data["cases"]) == len(kept) + len(added) and (
                data | {"cases": data["cases"][: len(kept)]} == self.document.data | {"cases": kept}
            ):
                return spliced
        before = self.spec.as_data()
        return self._patched(before, before | {"cases": (before["cases"] if kept else []) + added})

    def with_seed_rows(self, rows: Mapping[str, Sequence[Mapping[str, Any]]]) -> str:
        before = self.spec.as_data()
        seed = before.get("seed", {}) | {"rows": {table: list(listed) for table, listed in rows.items()}}
        # A new seed goes above the cases.
        after = {key: value for key, value in before.items() if key != "cases"} | {"seed": seed}
        return self._patched(before, after | {"cases": before["cases"]})

    def changed_to(self, spec: SetSpec) -> str:
        """Where the text cannot be patched, it is written afresh."""
        before, after = (_as_written(each) for each in (self.spec, spec))
        if self._text is not None:
            with suppress(InvalidFiles, YAMLError):
                return self._patched(before, after)
        return rewrite_yaml(self._text or "", after)

    def _spliced(self, text: str, added: list[dict[str, Any]], *, keep: bool) -> str:
        """Much quicker than patching, for the usual layout. The caller reads the result back."""
        lines, starts = unix_newlines(text).removesuffix("\n").split("\n"), self.document.lines
        first = starts.get(("cases",), len(lines) + 1)
        end = min((line for path, line in starts.items() if len(path) == 1 and line > first), default=len(lines) + 1)
        dashes = (re.match(r"( *)-(\s|$)", line) for line in lines[first : end - 1])
        indent = next((dash[1] for dash in dashes if dash), "  ")
        end -= 1
        while end > first and re.fullmatch(r"\s*|#.*|\.\.\.\s*", lines[end - 1]):
            end -= 1
        written = write_yaml({"cases": added}).removesuffix("\n").split("\n")[1:]
        margin = written[0].index("-")
        above = lines[:end] if keep else [*lines[: first - 1], "cases:"]
        result = [*above, *(line and indent + line[margin:] for line in written), *lines[end:], ""]
        return ("\r\n" if "\r\n" in text else "\n").join(result)

    def _patched(self, before: dict[str, Any], after: dict[str, Any]) -> str:
        text = self._within_limits(patch_yaml(self._text or "", before, after, {}))
        with suppress(InvalidFiles):
            if read_yaml(self.file, text).parse(SetSpec).as_data() == SetSpec.parse(after).as_data():
                return text
        message = "This file cannot be added to without changing what it means. Import into a new set."
        raise InvalidFiles([Problem(self.file, None, message)])

    def _within_limits(self, text: str) -> str:
        """Reading is slow, so only a file that could be past a limit is read. A line holds at most three values."""
        if len(text) > limits.YAML_CHARACTERS or 3 * text.count("\n") + len(text) // 100 > limits.YAML_VALUES:
            try:
                read_yaml(self.file, text)
            except InvalidFiles as invalid:
                message = f"The set would be too large. {invalid.problems[0].message}"
                raise InvalidFiles([Problem(self.file, None, message)]) from None
        return text


def _as_written(spec: SetSpec) -> dict[str, Any]:
    data = spec.as_data()
    return data | {"cases": [_abbreviated(case) for case in data["cases"]]}


def _abbreviated(case: dict[str, Any]) -> dict[str, Any]:
    """With checks as people write them: `calls: get_job`, `not_sends: any`."""
    for holder in (case, *case.get("turns", ())):
        for check in holder.get("expect", ()):
            ((kind, value),) = check.items()
            if kind.endswith("calls") and value.keys() == {"tool"}:
                check[kind] = value["tool"]
            elif kind.endswith("sends") and value.keys() <= {"name"} and value.get("name") != "any":
                check[kind] = value.get("name", "any")
    return case
