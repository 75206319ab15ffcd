"""`grounded`."""

from dataclasses import asdict
from datetime import datetime

from blueprint.runtime.changes.vocabulary import Vocabulary
from blueprint.runtime.values import dump_json
from blueprint.runtime.wording import quote
from chat_agent.agent.app_agent import AppAgent
from chat_agent.agent.loop import Conversation
from chat_agent.agent.transcript import Transcript
from chat_agent.llm.types import Briefing
from evals.checks.evidence import Finding, show_list


def grounded(conversation: Conversation[AppAgent], vocabulary: Vocabulary, turn: int | None) -> Finding:
    agent = conversation.subject
    return grounded_in(conversation.transcript, agent.briefing, agent.now, vocabulary, turn)


def grounded_in(
    transcript: Transcript, briefing: Briefing, now: datetime, vocabulary: Vocabulary, turn: int | None
) -> Finding:
    """On one turn it looks at that turn's reply, which may still use what earlier turns gave."""
    # Imported late: its patterns take a tenth of a second to compile.
    from evals.checks.grounding import find_inventions

    inventions = find_inventions(
        transcript,
        instructions=briefing.instructions,
        tool_descriptions="\n".join(f"{tool.description} {dump_json(tool.schema)}" for tool in briefing.tools),
        now=now,
        vocabulary=vocabulary,
    )
    if made_up := [invention for invention in inventions if turn in (None, invention.turn)]:
        named = show_list(list(dict.fromkeys(f"{quote(each.text)} ({each.kind})" for each in made_up)))
        detail = f"expected nothing made up, but the agent was never given {named}"
        return Finding(False, detail, invented=tuple(map(asdict, made_up)))
    return Finding(True, "the agent was given every number, date, address and database value that it stated")
