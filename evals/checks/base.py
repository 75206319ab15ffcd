"""The interface of a check. Code outside `kinds` asks it, and never which kind it has."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from pydantic_core import to_jsonable_python

from blueprint.common.problems import KeyPath, Mistake
from blueprint.common.text import shorten
from blueprint.runtime.changes.net_effect import Change
from blueprint.spec.base import Spec
from blueprint.spec.models import AppFile
from blueprint.web.form_state import Field
from evals.checks.editing.controls import CheckForm
from evals.checks.evidence import Evidence, EvidenceKind, Finding, LiveCase

if TYPE_CHECKING:
    from blueprint.spec.renames.names import Renaming


@dataclass(frozen=True)
class Check(ABC):
    """One thing that must be true of a case, written in a set as `KIND: EXPECTED`.

    A subclass annotates `expected` with the type that validates it. Its docstring describes it in the JSON Schema.
    """

    expected: Any

    kind: ClassVar[str]
    label: ClassVar[str]
    """Its name in the case form, which also begins its sentence."""
    order: ClassVar[int]
    """Its place in lists of checks, lowest first."""
    in_sets: ClassVar[bool] = True
    """Whether a case can list it under `expect`."""

    # Deciding

    needs: ClassVar[frozenset[EvidenceKind]]
    needs_judge: ClassVar[bool] = False
    needs_vocabulary: ClassVar[bool] = False
    """It uses the database's values, which must then be read before the case overwrites any."""
    is_ban: ClassVar[bool] = False
    """Whatever it expects, it fails only if the agent said or did something."""

    @property
    def needs_database(self) -> bool:
        return EvidenceKind.DATABASE in self.needs

    @property
    def reads_replies(self) -> bool:
        return EvidenceKind.REPLIES in self.needs

    def prepare(self, live: LiveCase) -> Any:
        """Runs just before its turn or case, if it needs the database. The result becomes `Evidence.prepared`."""
        return None

    @abstractmethod
    def decide(self, evidence: Evidence) -> Finding:
        """Raises CannotCheck. The evidence has its secrets masked, so mask what you look for in it."""

    @property
    def about(self) -> str | None:
        """What was asked, to show beside a finding that does not say."""
        return None

    # In a set's file

    also_called: ClassVar[tuple[str, ...]] = ()
    """Other tools' names for it, so that a slip gets the right advice."""

    def validate(self) -> None:  # noqa: B027
        """Raises ValueError for what the type of `expected` cannot rule out."""

    def mistakes(self, path: KeyPath, app: AppFile) -> Iterable[Mistake]:
        """What stops the set from running on this app. In a file with other mistakes, a required value may be None."""
        return ()

    def warnings(self, path: KeyPath, app: AppFile) -> Iterable[Mistake]:
        return ()

    def as_data(self) -> dict[str, Any]:
        return {self.kind: _as_data(self.expected)}

    @classmethod
    def abbreviated(cls, data: Any) -> Any:
        """The data of `expected` as people write it."""
        return data

    def renamed(self, renaming: "Renaming") -> Sequence[Self]:
        """What takes its place when the app's names change."""
        return [self]

    # On pages

    @property
    def lead(self) -> str:
        """Its sentence is these words, then `subject`."""
        return self.label

    @property
    @abstractmethod
    def subject(self) -> str: ...

    @property
    def full_subject(self) -> str:
        """For a page that must show all the SQL that will be saved."""
        return self.subject

    @classmethod
    @abstractmethod
    def form(cls, fields: Field, app: AppFile) -> CheckForm:
        """The controls that edit it, given what is typed in `fields` so far."""

    @abstractmethod
    def to_form(self) -> dict[str, Any]:
        """The values of those controls."""

    @classmethod
    @abstractmethod
    def from_form(cls, fields: Field) -> Any:
        """The data of `expected`, from the posted controls."""

    # In a spreadsheet

    cell_holds: ClassVar[Literal["text", "value", "list"]] = "value"
    """What `expected` is. Unless text, a cell may give it as JSON or YAML, where a list of values is several checks."""
    promptfoo_names: ClassVar[tuple[str, ...]] = ()

    @classmethod
    @abstractmethod
    def from_cell(cls, text: str) -> list[Any]:
        """The data of `expected` for each check that a cell's words stand for. Raises ValueError."""

    @classmethod
    def cell_warning(cls, text: str) -> str | None:
        return None

    # What other features ask

    @property
    def required_tools(self) -> Sequence[str]:
        """The tools that the agent must use."""
        return ()

    @property
    def forbidden_tools(self) -> Sequence[str]:
        """The tools that the agent must not even try."""
        return ()

    @property
    def required_outbound(self) -> Sequence[str]:
        """The names of the notifications, signals and invites that must be sent."""
        return ()

    @property
    def tables(self) -> Sequence[str]:
        """The tables that it names."""
        return ()

    @property
    def sql(self) -> str | None:
        """The builder's own SQL that it runs."""
        return None

    @property
    def prose(self) -> str | None:
        """Free text, which may mention a name of the app's but which no rename rewrites."""
        return None

    @property
    def times(self) -> int | None:
        """The exact count that it asks for."""
        return None

    def only_forbids(self, changes: Sequence[Change]) -> bool:
        """Whether an agent that did nothing would have passed it, in a case that made these changes."""
        return self.is_ban or self.times == 0

    def guards_against_something(self, app: AppFile, seeded_texts: Sequence[str]) -> bool:
        """Whether it forbids something that could happen in this app."""
        return False

    def expects_a_write(self, app: AppFile, *, held: bool) -> bool:
        """Whether later cases on the same database may rely on a write that it asks for."""
        return False


class TextCheck(Check):
    """A check that expects one text, which a form and a cell hold as it is."""

    expected: str
    cell_holds = "text"

    @property
    def subject(self) -> str:
        return shorten(self.expected, 200)

    @property
    def prose(self) -> str:
        return self.expected

    def to_form(self) -> dict[str, Any]:
        return {"text": self.expected}

    @classmethod
    def from_form(cls, fields: Field) -> str:
        if not fields.text("text"):
            fields["text"].reject("Fill this in, or remove the check.")
            # A stand-in, so that the rest of the case is checked and the blank is not reported twice.
            return "?"
        return fields.text("text")

    @classmethod
    def from_cell(cls, text: str) -> list[Any]:
        return [text.strip()]


def _as_data(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_as_data(item) for item in value]
    return value.as_data() if isinstance(value, Spec) else to_jsonable_python(value)
