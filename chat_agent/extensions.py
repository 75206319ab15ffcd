"""Where `evals` plugs in to this package's pages."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ConversationAction:
    """A link beside a real conversation."""

    label: str
    icon: str
    url_name: str
    """Takes the conversation's id."""


conversation_actions: list[ConversationAction] = []
