"""The record of tool calls on live data that did not go through."""

from typing import Any

from blueprint.models import App
from blueprint.runtime.app import Caller
from blueprint.runtime.wording import show_fields
from chat_agent.transcript import ToolCall


def record_if_failed(app: App, caller: Caller, call: ToolCall, **source: Any) -> None:
    """`source` is the `conversation` or the `page`."""
    if call.error is not None:
        app.tool_errors.create(
            tool=call.tool,
            arguments=show_fields(call.args),
            message=call.error,
            is_fault=call.fault,
            role=caller.role,
            email=caller.email or "",
            **source,
        )
