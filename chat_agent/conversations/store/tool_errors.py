"""The record of tool calls on live data that did not go through."""

from typing import Any

from django.db import connection, transaction
from django.db.models import QuerySet

from blueprint.runtime.app import Caller
from blueprint.runtime.wording import show_fields
from blueprint.store.models import App
from chat_agent.agent.transcript import ToolCall
from chat_agent.conversations.models import StoredConversation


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


def update_with_call(
    rows: QuerySet[StoredConversation], changes: dict[str, Any], stored: StoredConversation, call: ToolCall
) -> bool:
    """Stores a conversation that has gained a call, together with its error. Says whether `rows` still held it."""
    if call.error is None:
        return bool(rows.update(**changes))
    with transaction.atomic(), connection.cursor() as cursor:
        # A worker that froze in here would keep its turn from being ended.
        cursor.execute("set local idle_in_transaction_session_timeout = '10s'")
        if not rows.update(**changes):
            return False
        record_if_failed(stored.app, Caller(stored.role, stored.email or None), call, conversation=stored)
    return True
