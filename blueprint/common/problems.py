"""What is wrong with a builder's files, and where."""

from collections.abc import Iterable
from dataclasses import dataclass, field

KeyPath = tuple[str | int, ...]


@dataclass(frozen=True)
class Mistake:
    """Something wrong at a key path, which a file turns into a line and a form into a field."""

    path: KeyPath
    message: str
    name: str | None = field(default=None, compare=False)
    """The name that nothing declares, if that is the mistake."""


@dataclass(frozen=True)
class Problem:
    """Something wrong in a file, at a line if one is known."""

    file: str
    line: int | None
    message: str

    def __str__(self) -> str:
        place = self.file if self.line is None else f"{self.file}:{self.line}"
        return f"{place}: {self.message}"


class InvalidFiles(Exception):
    """Files that cannot be used, with all their problems."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = list(problems)
        super().__init__("\n".join(map(str, self.problems)))


class InvalidData(Exception):
    """Data that does not fit its model, with all its mistakes."""

    def __init__(self, mistakes: Iterable[Mistake]) -> None:
        self.mistakes = list(mistakes)
        super().__init__("\n".join(mistake.message for mistake in self.mistakes))


class UsageError(Exception):
    """A command or setting that cannot be followed. The message says how to correct it."""
