"""Coverage as JSON: what the command line writes and the page shows."""

from typing import Literal

from pydantic import BaseModel

from evals.improve.coverage.items import Kind

State = Literal["covered", "only_refused", "not_covered", "unused", "held_off", "not_allowed"]

LIMITS = (
    "Covered means that a passing case did it, not that a check would notice it going wrong. Blind spots tests that.",
    "One call covers a tool, whichever of its branches ran. Pages and web requests are not counted.",
    "A role is held off a tool by a check that the agent does not try that tool, or by an attempt that was rejected. "
    "A case that only checks that nothing changed names no tool, and so does not count.",
    "A table is read if SQL that ran names it, so reads behind a view, a function or a trigger are missed. "
    "It is written if its rows differ when the case ends.",
)


class CaseName(BaseModel, frozen=True):
    set: str
    case: str


class Item(BaseModel):
    kind: Kind
    name: str
    role: str | None
    state: State
    """`unused` is for what no tool or hook seems able to do. `held_off` and `not_allowed` are for a forbidden tool."""
    cases: list[CaseName]
    """The passing cases that gave it this state."""
    gap: str | None
    """What a case would have to be about, if one is lacking."""


class ToolRow(BaseModel):
    name: str
    roles: list[Item]


class TableRow(BaseModel):
    name: str
    read: Item
    written: Item


class Uncounted(BaseModel):
    set: str
    case: str | None = None
    """None for the whole set."""
    reason: str


class Tally(BaseModel):
    label: str
    covered: int
    in_all: int


class Coverage(BaseModel):
    version: Literal[1] = 1
    roles: list[str]
    tools: list[ToolRow]
    outbound: list[Item]
    hooks: list[Item]
    tables: list[TableRow]
    cases_counted: int
    uncounted: list[Uncounted]

    @property
    def groups(self) -> dict[str, list[Item]]:
        cells = [cell for row in self.tools for cell in row.roles]
        return {
            "Tools, by role": [cell for cell in cells if cell.kind == "tool"],
            "Roles held off tools": [cell for cell in cells if cell.kind == "forbidden"],
            "Outbound calls": self.outbound,
            "Hooks": self.hooks,
            "Tables read": [row.read for row in self.tables],
            "Tables written": [row.written for row in self.tables],
        }

    @property
    def tallies(self) -> list[Tally]:
        return [
            Tally(label=label, covered=sum(item.gap is None for item in usable), in_all=len(usable))
            for label, items in self.groups.items()
            if (usable := [item for item in items if item.state != "unused"])
        ]
