"""The lists that `evals` adds to at start-up, to take part in the Build page."""

from collections.abc import Callable

from blueprint.store.models import App
from blueprint.web.page_context import AppRequest
from chat_agent.build.catalog import AppPart
from chat_agent.build.chat.models import BuildChat, Handover

build_parts: list[AppPart] = []
"""What Build can change beside the blueprint."""
build_handovers: list[Callable[[App, str], Handover | None]] = []
"""Each is asked what the Build page's `?about=` means."""
draft_panels: list[Callable[[AppRequest, BuildChat], str]] = []
"""HTML for the review of a draft, just above Land."""
landed_panels: list[Callable[[AppRequest, BuildChat], str]] = []
"""HTML for what to do once it has landed."""
build_closed: list[Callable[[BuildChat], None]] = []
"""Called in the transaction that lands or discards a draft."""
