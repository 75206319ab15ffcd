"""What the agent is told before a conversation starts."""

from datetime import datetime

from blueprint.runtime.app import Caller
from blueprint.spec.models import AppFile
from chat_agent.llm.types import Briefing, ToolOffer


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
