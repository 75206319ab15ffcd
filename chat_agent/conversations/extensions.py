"""The list that `evals` adds to at start-up, to put links beside a real conversation."""

from typing import NamedTuple


class ConversationAction(NamedTuple):
    label: str
    icon: str
    url_name: str
    """Of a view that takes the conversation's id."""


conversation_actions: list[ConversationAction] = []
