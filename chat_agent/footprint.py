"""What a live conversation touched, kept so that it can later be played again as a case."""

from pydantic import BaseModel

from blueprint.runtime.app import RunningApp, ToolOutcome


class Footprint(BaseModel):
    def record(self, app: RunningApp, turn: int, tool: str, outcome: ToolOutcome) -> None:
        """Called after each tool call has ended, on the live database. It must not raise, and must mask secrets."""
