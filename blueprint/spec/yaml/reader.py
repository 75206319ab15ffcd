"""Reads a YAML file as a document that can say on which line each of its problems is."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import yaml

from blueprint.common.problems import InvalidData, InvalidFiles, KeyPath, Mistake, Problem
from blueprint.common.text import clean_text, plural, shorten, unix_newlines
from blueprint.spec import limits
from blueprint.spec.base import Spec
from blueprint.spec.yaml.doubts import name_of, visible
from blueprint.spec.yaml.events import UnreadableYaml, read_events
from blueprint.spec.yaml.size import check_counts
from blueprint.spec.yaml.tree import TOO_DEEP, Tree

S = TypeVar("S", bound=Spec)

_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]")
_FENCED = re.compile(r"(\s*)```\w*[ \t]*(\n.*\n)```\s*", re.DOTALL)
_KEPT_OF_EACH_END = 500
_SYNTAX_ADVICE = (
    "Put text with punctuation or a backslash in quotes: single ones, doubled inside, as in 'Note: it''s late'. "
    "Indent with plain spaces, and put one after `-` and `:`."
)


@dataclass(frozen=True)
class YamlDocument:
    """A file's data, with the line of each of its values."""

    file: str
    data: Any
    lines: dict[KeyPath, int]
    text_lines: dict[KeyPath, int]
    """Where a scalar's text starts, which for a block is the line after its key."""
    problems: list[Problem] = field(default_factory=list)
    """If there are any, `data` is a guess, good only for finding more of them."""
    warnings: list[Problem] = field(default_factory=list)

    def parse(self, model: type[S]) -> S:
        try:
            return model.parse(self.data)
        except InvalidData as error:
            raise InvalidFiles(self.report(error.mistakes)) from None

    def locate(self, mistakes: Iterable[Mistake]) -> list[Problem]:
        return _in_order([self._problem(mistake) for mistake in mistakes])

    def report(self, mistakes: Iterable[Mistake]) -> list[Problem]:
        """All that is wrong with the file. Its warnings are added, since one may be the cause, as in `say: #88`."""
        misread = {problem.line for problem in self.problems}
        found = [self._problem(mistake) for mistake in mistakes]
        problems = self.problems + [problem for problem in found if problem.line not in misread]
        return _in_order(problems + self.warnings) if problems else []

    def _problem(self, mistake: Mistake) -> Problem:
        """A message that quotes a huge value keeps its two ends, which hold the cause and the advice."""
        message = mistake.message
        if len(message) > 2 * _KEPT_OF_EACH_END:
            message = f"{message[:_KEPT_OF_EACH_END]}…{message[-_KEPT_OF_EACH_END:]}"
        return Problem(self.file, self._line(mistake.path), message)

    def _line(self, path: KeyPath) -> int:
        while path and path not in self.lines:
            path = path[:-1]
        return self.lines.get(path, 1)


def read_yaml(file: str, text: str) -> YamlDocument:
    document = read_past_problems(file, text)
    if document.problems:
        raise InvalidFiles(document.report([]))
    return document


def read_past_problems(file: str, text: str) -> YamlDocument:
    """Raises InvalidFiles only if there is no telling what the file was meant to hold."""
    text = _unwrapped(file, text)
    try:
        check_counts(text)
        tree = read_events(text, lambda next_event: Tree(text, next_event))
    except UnreadableYaml as error:
        raise InvalidFiles([Problem(file, error.line, error.message)]) from None
    except yaml.MarkedYAMLError as error:
        raise InvalidFiles([_syntax_problem(file, text, error)]) from None
    if not tree.data:
        raise InvalidFiles([Problem(file, 1, "The file is empty.")])
    problems = [Problem(file, *mistake) for mistake in tree.mistakes]
    warnings = _in_order([Problem(file, *doubt) for doubt in tree.doubts])
    return YamlDocument(file, tree.data, tree.lines, tree.text_lines, problems, warnings)


def _syntax_problem(file: str, text: str, error: Any) -> Problem:
    """The parser's own message, with the line that it is about."""
    lines = text.rstrip().split("\n")
    is_unclosed = re.search("quoted scalar|flow|simple key", error.context or "")
    index = min((error.context_mark if is_unclosed else error.problem_mark).line, len(lines) - 1)
    if "nesting depth" in error.problem:
        return Problem(file, index + 1, TOO_DEEP)
    shown = f"`{visible(shorten(lines[index].strip(' '), 80))}`"
    if index and not is_unclosed:
        # A missing space or quote often shows only on the next line.
        shown += f", after `{visible(shorten(lines[index - 1].strip(' '), 80))}`"
    cause = " ".join(filter(None, [error.problem, error.context]))
    return Problem(file, index + 1, f"This is not valid YAML ({cause}): {shown}. {_SYNTAX_ADVICE}")


def _in_order(problems: list[Problem]) -> list[Problem]:
    ordered = sorted(dict.fromkeys(problems), key=lambda problem: problem.line or 0)
    shown, rest = ordered[: limits.PROBLEMS_SHOWN], ordered[limits.PROBLEMS_SHOWN :]
    if rest:
        shown.append(Problem(rest[0].file, rest[0].line, f"From here on: {plural(len(rest), 'more problem')}."))
    return shown


def _unwrapped(file: str, text: str) -> str:
    """Without what saving, joining and pasting files put around the YAML. Every line keeps its number."""
    if len(text) > limits.YAML_CHARACTERS:
        message = f"A YAML file may be at most {limits.YAML_CHARACTERS:,} characters. Split it."
        raise InvalidFiles([Problem(file, None, message)])
    text = unix_newlines(text)
    if "\ufeff" in text:
        text = re.sub("(?m)^\ufeff+", "", text)
    if text.rstrip().endswith("\x1a"):
        text = text.rstrip().rstrip("\x1a")
    fenced = _FENCED.fullmatch(text)
    if fenced:
        text = fenced[1] + fenced[2]
    if text.startswith("{\\rtf"):
        raise InvalidFiles([Problem(file, 1, "This was saved as rich text (RTF). Save it as plain text.")])
    control = _CONTROL.search(text)
    if control:
        line = text.count("\n", 0, control.start()) + 1
        raise InvalidFiles([Problem(file, line, f"This line holds {name_of(control.group())}. Remove it.")])
    return clean_text(text)
