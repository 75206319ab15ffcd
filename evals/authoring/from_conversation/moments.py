"""Conditions on dates and times that a tool worked out, such as a due date."""

from contextlib import suppress
from datetime import datetime

from blueprint.runtime.schema.catalog import Column
from evals.authoring.from_conversation.seed import condition, quoted


def moment_condition(column: Column, text: str) -> str:
    with suppress(ValueError):
        if column.type.startswith("timestamp"):
            moment = datetime.fromisoformat(text)
            # Seconds mean that a clock was read at some point in the conversation. The case's is pinned to its start.
            if moment.second or moment.microsecond:
                return f"{column.sql} - {quoted(text)} between '-1 hour' and '1 hour'"
    return condition(column, text)
