"""`grounded`."""

from dataclasses import asdict

from blueprint.runtime.values import dump_json
from blueprint.runtime.vocabulary import Vocabulary
from blueprint.runtime.wording import quote
from chat_agent.app_agent import AppAgent
from chat_agent.loop import Conversation
from evals.checks.evidence import Finding, show_list
from evals.checks.grounding import find_inventions


def grounded(conversation: Conversation[AppAgent], vocabulary: Vocabulary, turn: int | None) -> Finding:
    """On one turn it looks at that turn's reply, which may still use what earlier turns gave."""
    briefing = conversation.subject.briefing
    inventions = find_inventions(
        conversation.transcript,
        instructions=briefing.instructions,
        tool_descriptions="\n".join(f"{tool.description} {dump_json(tool.schema)}" for tool in briefing.tools),
        now=conversation.subject.now,
        vocabulary=vocabulary,
    )
    if made_up := [invention for invention in inventions if turn in (None, invention.turn)]:
        named = show_list(list(dict.fromkeys(f"{quote(each.text)} ({each.kind})" for each in made_up)))
        detail = f"expected nothing made up, but the agent was never given {named}"
        return Finding(False, detail, invented=tuple(map(asdict, made_up)))
    return Finding(True, "the agent was given every number, date, address and database value that it stated")
