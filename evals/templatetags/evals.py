"""Words and shapes for the Evals pages. No verdict is decided here."""

import json
import re
from html import escape
from itertools import groupby
from typing import Any

from django import template
from django.utils.safestring import SafeString

from blueprint.models import App
from blueprint.runtime.changes import Change
from blueprint.spec.text import shorten
from blueprint.templatetags.ui import markdown
from chat_agent.transcript import Message, Transcript
from evals.checks.evidence import show, show_fields
from evals.forms.check_fields import KINDS, OUTBOUND_KINDS
from evals.models import StoredRun, StoredSet
from evals.reports import words
from evals.results import Trial
from evals.spec.checks import CallPattern, Check, EndsLike, Query, Score, SendPattern

register = template.Library()
register.filter(words.counts_in_words)
register.filter(words.duration_in_words)
register.filter(words.usage_in_words)
register.filter(words.rate_in_words)
register.filter(words.headline_pass_hat_k)
register.filter(show_fields)

_CHANGE_WORDS = {
    "insert": "added",
    "update": "changed",
    "delete": "deleted",
    "create": "table made",
    "alter": "table altered",
    "drop": "table dropped",
}
_TABLE_ROWS = 25


@register.filter
def status_word(status: str | None) -> str:
    return (status or "waiting").capitalize()


@register.filter
def check_label(kind: str) -> str:
    return KINDS.get(kind, "Intent:")


@register.filter
def outbound_label(kind: str) -> str:
    return OUTBOUND_KINDS[kind]


@register.filter
def check_subject(check: Check) -> str:
    match expected := check.expected:
        case CallPattern(tool=name, args=args):
            return f"{name}({show_fields(args)})" if args else name
        case SendPattern(args=args):
            name = " ".join(filter(None, [expected.kind, expected.name])) or "anything"
            return f"{name} ({show_fields(args)})" if args else name
        case Query():
            return f"{shorten(' '.join(expected.sql.split()), 120)} → {show(expected.equals)}"
        case EndsLike():
            return "; ".join(f"{call.tool}({show_fields(call.args)})" for call in expected.calls) or "no calls"
        case Score():
            return f"{shorten(expected.criteria, 200)} → {expected.at_least} or more"
        case tuple():
            return ", ".join(expected) or "none"
        case True:
            return ""
    return shorten(str(expected), 200)


@register.simple_tag
def is_outdated(run: StoredRun, stored: StoredSet, app: App) -> bool:
    return run.revision.digest != stored.revision.digest or run.version.digest != app.latest.digest


@register.filter
def turns(transcript: Transcript) -> list[dict[str, Any]]:
    """Each turn in the order it happened: the user's message, the tool calls, the reply."""
    return [
        {
            "calls": [call for call in transcript.tool_calls if call.turn == turn],
            **{message.role: message for message in messages},
        }
        for turn, messages in groupby(transcript.messages, key=lambda message: message.turn)
    ]


@register.inclusion_tag("evals/parts/value.html")
def value(data: Any) -> dict[str, Any]:
    """A tool's result: a table if it is flat rows, else indented text."""
    rows = [data] if isinstance(data, dict) else data
    if _are_flat_rows(rows):
        cells = [[_cell(item) for item in row.values()] for row in rows[:_TABLE_ROWS]]
        return {"columns": list(rows[0]), "rows": cells, "more": max(len(rows) - _TABLE_ROWS, 0)}
    if data is None or data == []:
        return {"nothing": "No rows" if data == [] else "Nothing returned"}
    return {"text": shorten(data if isinstance(data, str) else json.dumps(data, indent=2, ensure_ascii=False), 20_000)}


@register.filter
def change_word(change: Change) -> str:
    return _CHANGE_WORDS[change.op]


@register.filter
def marking_inventions(reply: Message, trial: Trial) -> SafeString:
    """The reply as HTML, with the words that `grounded` objects to marked."""
    html, invented = markdown(reply.text), {words for check in trial.checks for words in check.invented_in(reply.turn)}
    if not invented:
        return html
    spellings = "|".join(re.escape(escape(words, quote=False)) for words in sorted(invented, key=len, reverse=True))
    # Tags and entities are matched first, so that nothing inside one is marked.
    pattern = re.compile(rf"<[^>]*>|(?<!\w)(?<!\d[.,])({spellings})(?!\w|[.,]\d)|&\w+;")
    return SafeString(pattern.sub(lambda m: f'<mark title="Made up">{m[1]}</mark>' if m[1] else m[0], html))


@register.filter
def changed_fields(change: Change) -> list[dict[str, str]]:
    if change.old is None or change.new is None:
        row = change.old or change.new or {}
        return [{"name": name, "new": _cell(item)} for name, item in row.items() if name not in change.key]
    return [
        {"name": name, "old": _cell(change.old.get(name)), "new": _cell(item)}
        for name, item in change.new.items()
        if change.old.get(name) != item
    ]


def _are_flat_rows(rows: Any) -> bool:
    return (
        isinstance(rows, list)
        and bool(rows and rows[0])
        and all(isinstance(row, dict) and list(row) == list(rows[0]) for row in rows)
        and not any(isinstance(item, dict | list) for row in rows for item in row.values())
    )


def _cell(item: Any) -> str:
    return shorten(item if isinstance(item, str) and item else json.dumps(item, ensure_ascii=False), 500)
