"""Reads a YAML file as a document that can say on which line each of its problems is."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import yaml

from blueprint.common.problems import InvalidData, InvalidFiles, KeyPath, Mistake, Problem
from blueprint.common.text import clean_text, plural, unix_newlines
from blueprint.spec import limits
from blueprint.spec.base import Spec
from blueprint.spec.yaml.size import find_oversize
from blueprint.spec.yaml.slips import Slip, find_slip, is_valid, misaligned_item, name_of
from blueprint.spec.yaml.tree import TOO_DEEP, Misread, Tree, UnreadableYaml

S = TypeVar("S", bound=Spec)

_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]")
_FENCED = re.compile(r"(\s*)```\w*[ \t]*(\n.*\n)```\s*", re.DOTALL)
_LONGEST_MESSAGE = 1_000
_MOST_CHARACTERS_REREAD = 3_000_000
_MOST_CHARACTERS_READ_SLOWLY = 50_000


@dataclass(frozen=True)
class YamlDocument:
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
        message, half = mistake.message, _LONGEST_MESSAGE // 2
        message = message if len(message) <= _LONGEST_MESSAGE else f"{message[:half]}…{message[-half:]}"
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
    if oversize := find_oversize(text):
        raise InvalidFiles([Problem(file, oversize.line + 1, oversize.message)])
    problems: list[Problem] = []
    while not isinstance(read := _read(text), Tree):
        is_repeat = any(problem.line == read.line + 1 for problem in problems)
        problems += [] if is_repeat else [Problem(file, read.line + 1, read.message)]
        is_enough = len(problems) > limits.PROBLEMS_SHOWN or len(problems) * len(text) > _MOST_CHARACTERS_REREAD
        if is_repeat or is_enough or not read.mended:
            raise InvalidFiles(_in_order(problems))
        text = "\n".join(read.mended.get(number, line) for number, line in enumerate(text.split("\n")))
    if not read.data:
        raise InvalidFiles([Problem(file, 1, "The file is empty.")])
    problems += [Problem(file, *mistake) for mistake in read.mistakes]
    warnings = _in_order([Problem(file, *doubt) for doubt in read.doubts])
    return YamlDocument(file, read.data, read.lines, read.text_lines, problems, warnings)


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
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1] + fenced[2]
    if text.startswith("{\\rtf"):
        raise InvalidFiles([Problem(file, 1, "This was saved as rich text (RTF). Save it as plain text.")])
    if control := _CONTROL.search(text):
        line = text.count("\n", 0, control.start()) + 1
        raise InvalidFiles([Problem(file, line, f"This line holds {name_of(control.group())}. Remove it.")])
    return clean_text(text)


def _read(text: str) -> Tree | Slip:
    """libyaml is many times faster than ruamel, which reads the little of YAML 1.2 and JSON that libyaml cannot."""
    tree = Tree(text, yaml.CBaseLoader(text).get_event)
    try:
        tree.build()
    except yaml.MarkedYAMLError as error:
        at = error.problem_mark.line if error.problem_mark else 0
        if "nesting depth" in str(error.problem):
            return Slip(at, TOO_DEEP)
        second = _read_slowly(text) if _is_worth_reading_slowly(text, at, str(error.problem)) else None
        if isinstance(second, Tree) or (second and second.line > at):
            return second
        return _syntax_slip(text, tree, error)
    except UnreadableYaml as error:
        return _reading_slip(text, error)
    return tree


def _is_worth_reading_slowly(text: str, at: int, problem: str) -> bool:
    """A large file is judged by the one line, so that an ordinary mistake in it is refused quickly."""
    if len(text) <= _MOST_CHARACTERS_READ_SLOWLY or "Unicode" in problem:
        return True
    line = "".join(text.split("\n")[at : at + 1])
    return not is_valid(line) and isinstance(_read_slowly(line), Tree)


def _read_slowly(text: str) -> Tree | Slip | None:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import MarkedYAMLError

    tree = Tree(text, YAML(typ="safe", pure=True).parse(text).__next__)
    try:
        tree.build()
    except MarkedYAMLError as error:
        return _syntax_slip(text, tree, error)
    except UnreadableYaml as error:
        return _reading_slip(text, error)
    except (AssertionError, ValueError, OverflowError):
        return None  # ruamel's answer to `%YAML 1.3`, and to an escape past the end of Unicode.
    return tree


def _reading_slip(text: str, error: UnreadableYaml) -> Slip:
    slip = find_slip(text.split("\n"), [error.line], is_misread=True) if isinstance(error, Misread) else None
    return slip if slip and slip.mended else Slip(error.line, error.message)


def _syntax_slip(text: str, tree: Tree, error: Any) -> Slip:
    lines, at = text.split("\n"), error.problem_mark.line
    unclosed = re.search("quoted scalar|flow|simple key", error.context or "") and error.context_mark
    suspects = [unclosed.line, at] if unclosed else [at]
    # A missing space or closing quote shows only when the text that it began runs into a later key.
    if (last := tree.last_scalar) and last.start_mark.line < at <= last.end_mark.line and last.style not in ("|", ">"):
        suspects.insert(0, last.start_mark.line)
    if slip := find_slip(lines, suspects, is_misread=False) or misaligned_item(lines, at):
        return slip
    if "mapping values are not allowed" in (error.problem or ""):
        advice = "Check the indentation and colons of this line and the one above, and put text with `: ` in quotes."
    elif unclosed:
        advice = "Check that quotes and brackets are closed, and that each key has a colon after it."
    else:
        advice = "Check the indentation, and put text that starts with punctuation in quotes."
    line = min(unclosed.line if unclosed else at, len(lines) - 1)
    return Slip(line, f"This is not valid YAML ({error.problem}). {advice}")
