"""Words and shapes for the Evals pages. No verdict is decided here."""

import re
from functools import lru_cache
from html import escape
from typing import Any

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString

from blueprint.common.text import shorten
from blueprint.credits.caps import Cap, tightest_cap
from blueprint.runtime.values import dump_json
from blueprint.store.models import App
from blueprint.templatetags.ui import icon, markdown
from chat_agent.agent.transcript import Message
from chat_agent.billing.model_source import ModelLabels, ModelSource
from evals.results.outcomes import telling_trial
from evals.results.records import CaseResult, Trial
from evals.results.reports import words
from evals.spec.models import Seed
from evals.store.gate import why_outdated
from evals.store.models import StoredRun, StoredSet
from evals.store.reading import sent_by
from evals.store.sets import why_it_cannot_run
from evals.web.forms.case_form import check_form

_SHOWN_SEED_ROWS = 10

register = template.Library()
register.filter(words.counts_in_words)
register.filter(words.duration_in_words)
register.filter(words.usage_in_words)
register.filter(words.rate_in_words)
register.filter(words.headline_pass_hat_k)
register.filter(words.sent_in_words)
register.filter(sent_by)
register.filter(check_form)


@register.filter
def status_word(status: str | None) -> str:
    return (status or "waiting").capitalize()


@register.inclusion_tag("evals/parts/outdated.html")
def outdated(run: StoredRun, stored: StoredSet, app: App, models: ModelLabels) -> dict[str, Any]:
    return {"reason": why_outdated(run, stored, app.latest, models)}


@register.simple_tag
def cap_on(app: App) -> Cap | None:
    return tightest_cap(app.workspace_id, is_operators=not ModelSource.of(app.workspace_id).is_workspaces)


@register.simple_tag
def run_strip(app: App, stored: StoredSet) -> SafeString:
    runs = reversed(stored.recent_runs)
    links = (
        _run_link(app.url("evals:run", run["number"]), run["number"], run["status"], run["version"]) for run in runs
    )
    return SafeString("".join(links))


@lru_cache(maxsize=10_000)
def _run_link(url: str, number: int, status: str, version: int) -> SafeString:
    """Not a template: a list holds hundreds of these links, and that took a third of its time."""
    link = '<a id="strip-{0}" class="{1}" href="{2}" title="Run {0}: {3}, v{4}" aria-label="Run {0}: {3}">{5}</a>'
    return format_html(link, number, status, url, status_word(status), version, icon(status))


@register.filter
def marking_inventions(reply: Message, trial: Trial) -> SafeString:
    """The reply as HTML, with the words that `grounded` objects to marked."""
    html = markdown(reply.text)
    invented = {words for check in trial.checks for words in check.invented_in(reply.turn)}
    if not invented:
        return html
    spellings = "|".join(re.escape(escape(words, quote=False)) for words in sorted(invented, key=len, reverse=True))
    # Tags and entities are matched first, so that nothing inside one is marked.
    pattern = re.compile(rf"<[^>]*>|(?<!\w)(?<!\d[.,])({spellings})(?!\w|[.,]\d)|&\w+;")
    return SafeString(pattern.sub(lambda m: f'<mark title="Made up">{m[1]}</mark>' if m[1] else m[0], html))


@register.filter
def telling_reason(case: CaseResult) -> str:
    trial = telling_trial(case)
    return (trial.reason or "") if trial else ""


@register.simple_tag
def misfit_of(stored: StoredSet, app: App) -> str | None:
    """For a set from `with_recent_runs`. One that was queued as it is now, on the same app, is known to fit."""
    run = stored.last_run
    if run and (run.revision_id, run.version.chat_digest) == (stored.revision_id, app.latest.chat_digest):
        return None
    return why_it_cannot_run(stored.revision_id, app.latest.pk)


@register.filter
def seed_tables(seed: Seed) -> list[dict[str, Any]]:
    """The start of each of a seed's tables, for the set's page."""
    tables = []
    for name, rows in seed.rows.items():
        shown = rows[:_SHOWN_SEED_ROWS]
        columns = list(dict.fromkeys(column for row in shown for column in row))
        cells = [[_cell(row.get(column, "")) for column in columns] for row in shown]
        tables.append(
            {"name": name, "count": len(rows), "columns": columns, "rows": cells, "more": len(rows) - len(shown)}
        )
    return tables


def _cell(value: Any) -> str:
    return shorten(value if isinstance(value, str) else dump_json(value), 200)


_TABS = {
    "Sets": "evals:index",
    "Coverage": "evals:coverage",
    "Blind spots": "evals:blind_spots",
    "Models": "evals:models",
    "Sharpen": "evals:sharpen",
    "History": "evals:history",
}


@register.simple_tag(takes_context=True)
def eval_tabs(context: dict[str, Any]) -> list[tuple[str, str, bool]]:
    here = context["request"].resolver_match.view_name
    return [(label, context["app"].url(name), name == here) for label, name in _TABS.items()]
