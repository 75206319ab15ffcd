"""Where `evals` plugs in to this package's pages."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from blueprint.store.models import App
    from blueprint.web.page_context import AppRequest
    from chat_agent.build.chat.models import BuildChat
    from chat_agent.build.chat.records import Handover
    from chat_agent.build.part import AppPart


@dataclass(frozen=True)
class ConversationAction:
    """A link beside a real conversation."""

    label: str
    icon: str
    url_name: str
    """Takes the conversation's id."""


conversation_actions: list[ConversationAction] = []
build_parts: list["AppPart"] = []
"""What Build can change beside the blueprint."""
build_handovers: list[Callable[["App", str], "Handover | None"]] = []
"""Each is asked what the Build page's `?about=` means."""
draft_panels: list[Callable[["AppRequest", "BuildChat"], str]] = []
"""HTML for the review of a draft, just above Land."""
landed_panels: list[Callable[["AppRequest", "BuildChat"], str]] = []
"""HTML for what to do once it has landed."""
build_closed: list[Callable[["BuildChat"], None]] = []
"""Called in the transaction that lands or discards a draft."""
