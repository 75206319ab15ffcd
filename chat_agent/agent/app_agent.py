"""An app's agent, as one user meets it: what it is told, and the tools that it may call."""

import dataclasses
from datetime import datetime

from blueprint.runtime.app import Caller, RunningApp, ToolOutcome
from blueprint.spec.models import AppFile
from chat_agent.llm.types import Briefing, ToolOffer, ToolRequest


class AppAgent:
    def __init__(self, app: RunningApp, caller: Caller) -> None:
        self._app = app
        self._caller = caller
        self.secrets = app.secrets
        self.max_steps = app.spec.agent.max_steps
        self.now = app.now(caller.pinned_now)
        briefing = brief(app.spec, caller, self.now)
        situation = self.secrets.mask_text(briefing.situation)
        instructions = self.secrets.mask_text(briefing.standing) + situation
        self.briefing = dataclasses.replace(briefing, instructions=instructions, situation=situation)

    def call(self, request: ToolRequest) -> ToolOutcome:
        return self._app.call_tool(request.name, request.args, self._caller)


def brief(app: AppFile, caller: Caller, now: datetime) -> Briefing:
    tools = app.tools_for(caller.role)
    situation = _situation(app, caller, now)
    parts = [app.agent.instructions.strip(), app.roles[caller.role].instructions.strip(), situation]
    return Briefing(
        "\n\n".join(filter(None, parts)),
        [ToolOffer(name, tool.description, tool.arguments_schema) for name, tool in tools.items()],
        [
            example
            for example in app.agent.examples
            if example.role in (None, caller.role) and example.tool in (None, *tools)
        ],
        situation,
    )


def _situation(app: AppFile, caller: Caller, now: datetime) -> str:
    user = f"The user is signed in as {caller.email}" if caller.email else "The user is not signed in"
    return (
        f"{user}, and has the role {caller.role}.\n"
        f"It is now {now:%A}, {now.date().isoformat()} {now:%H:%M} ({app.timezone})."
    )
