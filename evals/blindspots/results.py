"""What a search for blind spots found."""

from typing import Any, Literal

from pydantic import BaseModel

Kind = Literal["write_lost", "outbound_dropped", "value_changed"]


class Sabotage(BaseModel):
    set: str
    case: str
    kind: Kind
    sabotage: str
    noticed: bool | None
    """None if a check that might have noticed could not run."""
    detail: str | None = None
    """The check that noticed, or the one that could not run."""
    check: dict[str, Any] | None = None
    """For one that went unnoticed: a check that was tried, and holds without the sabotage and fails with it."""


class Untested(BaseModel):
    set: str
    case: str
    reason: str
    had_passed: bool


class BlindSpots(BaseModel):
    version: Literal[1] = 1
    sabotages: list[Sabotage] = []
    untested: list[Untested] = []
    cases_tested: int = 0

    @property
    def unnoticed(self) -> list[Sabotage]:
        return [each for each in self.sabotages if each.noticed is False]

    @property
    def undecided(self) -> list[Sabotage]:
        return [each for each in self.sabotages if each.noticed is None]

    @property
    def noticed(self) -> list[Sabotage]:
        return [each for each in self.sabotages if each.noticed]

    @property
    def is_whole(self) -> bool:
        """Something was tested, and nothing that should have been was left without an answer."""
        return bool(self.cases_tested) and not self.undecided and not any(each.had_passed for each in self.untested)
