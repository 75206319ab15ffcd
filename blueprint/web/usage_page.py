"""The Usage page: a month's credits by set, the months before, and the caps."""

import re
from dataclasses import dataclass, field
from decimal import Decimal

from django.db.models import Count, Sum
from django.http import HttpResponse
from django.shortcuts import render

from blueprint.credits import caps
from blueprint.credits.models import Activity, Budget, Month
from blueprint.credits.rates import MOST_CREDITS
from blueprint.store import extensions
from blueprint.web.form_state import Field, FormState
from blueprint.web.page_context import WorkspaceRequest, workspace_page
from blueprint.web.responses import done, page_of

_PURPOSES = {"agent": "Agent", "judge": "Judge", "simulated_user": "Simulated user", "build": "Build"}
_CAPS = ("run_cap", "month_cap")
_MONTHS_SHOWN = 24
_THOUSANDS_COMMA = re.compile(r"(?<=\d),(?=\d{3}(?:,|$))")


@dataclass
class UsageLine:
    app: str
    activity: str
    subject: str
    set_name: str | None = None
    """None once the set has been deleted."""
    calls: int = 0
    by_purpose: dict[str, Decimal] = field(default_factory=lambda: dict.fromkeys(_PURPOSES, Decimal(0)))

    @property
    def credits(self) -> Decimal:
        return sum(self.by_purpose.values(), Decimal(0))

    @property
    def shares(self) -> dict[str, Decimal]:
        return {_PURPOSES[purpose]: credits for purpose, credits in self.by_purpose.items() if credits}

    @property
    def is_set(self) -> bool:
        return self.activity == Activity.RUN

    @property
    def name(self) -> str:
        if self.is_set:
            return self.set_name or self.subject
        others = {"build": "Build", "conversation": "Real conversations"}
        return others.get(self.activity, self.subject.replace("_", " ").capitalize())


@workspace_page
def usage(request: WorkspaceRequest) -> HttpResponse:
    workspace = request.workspace
    budget = caps.budget_of(workspace.pk)
    current = caps.month_of(workspace.pk)
    stored = {name: getattr(budget, name) for name in _CAPS}
    state = FormState({name: "" if cap is None else str(cap) for name, cap in stored.items()})
    if request.method == "POST":
        state = FormState.from_post(request.POST)
        typed = {name: _read_cap(state.form[name]) for name in _CAPS}
        if not state.errors:
            Budget.objects.update_or_create(workspace=workspace, defaults=typed)
            message = "The caps were saved. They hold for runs that are under way too."
            return done(request, message, workspace.url("usage:index"))
    months = list(workspace.months.all()[:_MONTHS_SHOWN])
    shown = next((month for month in months if f"{month.first_day:%Y-%m}" == request.GET.get("month")), current)
    allowances = caps.allowance_caps(budget, current, is_sharing=caps.shares_allowance(workspace.pk))
    context = {
        "form": state.form,
        "budget": budget,
        "current": current,
        "monthly_caps": list(filter(None, [caps.month_cap(budget, current), *allowances])),
        "months": months,
        "shown": shown,
        "purposes": _PURPOSES.values(),
        "lines": page_of(request, _lines(shown) if shown.pk else [], "lines", 50),
    }
    return render(request, "credits/usage.html", context)


def _read_cap(field: Field) -> int | None:
    text = _THOUSANDS_COMMA.sub("", field.field_text.strip())
    if text.isdecimal() and len(text) < 20 and int(text) <= MOST_CREDITS:
        return int(text)
    if text:
        field.reject(f"Type a whole number up to {MOST_CREDITS:,}, or leave it blank for no cap.")
    return None


def _lines(month: Month) -> list[UsageLine]:
    """One line for each app, activity and subject, with the dearest first."""
    lines: dict[tuple[str, str, str], UsageLine] = {}
    names = {key: name for names_in in extensions.set_names for key, name in names_in(month.workspace).items()}
    groups = month.charges.filter(held_by="").values_list("app", "activity", "subject", "purpose")
    for app, activity, subject, purpose, calls, credits in groups.annotate(Count("pk"), Sum("credits")):
        line = lines.setdefault((app, activity, subject), UsageLine(app, activity, subject, names.get((app, subject))))
        line.calls += calls
        line.by_purpose[purpose] += credits
    return sorted(lines.values(), key=lambda line: (-line.credits, line.app, line.name))
