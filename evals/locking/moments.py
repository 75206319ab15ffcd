"""Conditions on dates and times that a tool worked out, such as a due date."""

from contextlib import suppress
from datetime import date, datetime, tzinfo

from blueprint.runtime.catalog import Column
from evals.locking.seed import condition, quoted


def moment_condition(column: Column, text: str, started: datetime, zone: tzinfo) -> str:
    """A case pins `:now` but not Postgres's own clock, so the value may stay as it was or move with the real date."""
    started = started.astimezone(zone) if started.tzinfo else started.replace(tzinfo=zone)
    with suppress(ValueError):
        if column.type == "date":
            days = (date.fromisoformat(text) - started.date()).days
            return f"{column.sql} in ({quoted(text)}, current_date {'-' if days < 0 else '+'} {abs(days)})"
        if column.type.startswith("timestamp"):
            moment = datetime.fromisoformat(text)
            moment = moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)
            return _timestamp_condition(column.sql, text, moment, started)
    return condition(column, text)


def _timestamp_condition(name: str, text: str, moment: datetime, started: datetime) -> str:
    if not (moment.second or moment.microsecond):
        days = (moment.date() - started.date()).days
        return f"{name} in ({quoted(text)}, current_date + interval '{days} days +{moment:%H:%M}')"
    # Seconds mean that a clock was read, at some point in the conversation.
    minutes = round((moment.timestamp() - started.timestamp()) / 60)
    near = (f"{name} - {quoted(text)}", f"{name} - now() - interval '{minutes} minutes'")
    return "(" + " or ".join(f"{gap} between '-1 hour' and '1 hour'" for gap in near) + ")"
