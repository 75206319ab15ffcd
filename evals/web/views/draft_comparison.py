"""What evals add to a Build chat's page: its sets run with and without the draft, and what to run once it lands."""

from collections import Counter
from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string
from django.views.decorators.http import require_POST

from blueprint.queue.workers import worker_is_alive
from blueprint.web.page_context import AppRequest, app_page
from chat_agent.build.chat.drafts import changed_since
from chat_agent.build.chat.models import BuildChat
from chat_agent.build.chat.views import explaining, stored_chat
from evals.authoring.draft_comparison import ORDER, SIDES, BothVersions, notes_on, rows_of, trials_of
from evals.spec.folder import SECTION
from evals.store.jobs.draft_comparison import comparisons_of, queue_comparison, subject_of
from evals.store.jobs.kinds import DRAFT_COMPARISON
from evals.web.views.shared import numbered, showing_refusal


@app_page
@require_POST
def start(request: AppRequest, chat: UUID) -> HttpResponse:
    found = stored_chat(request, chat)
    with explaining(request), showing_refusal(request):
        queue_comparison(found, request.user, seen=request.POST.get("seen", ""))
        return redirect(f"{found.url}#comparison")
    return redirect(found.url)


@app_page
def comparison(request: AppRequest, chat: UUID) -> HttpResponse:
    """Fetched when the job ends. A page that shows another state of the draft must not be given these results."""
    found = stored_chat(request, chat)
    if not request.headers.get("HX-Request"):
        return redirect(found.url)
    if found.review is None or found.review.digest != request.GET.get("seen"):
        return render(request, "evals/draft_comparison/moved_on.html", {"chat": found})
    return HttpResponse(comparison_panel(request, found))


@app_page
def case_trials(request: AppRequest, job: UUID, number: int, case: int) -> HttpResponse:
    stored = get_object_or_404(DRAFT_COMPARISON.jobs_of(request.app).defer("input_json"), pk=job)
    result = DRAFT_COMPARISON.result_of(stored)
    found = numbered(result.sets if result else [], number)
    row = numbered(rows_of(found), case)
    sides = [(SIDES[side], trial) for side, trial in trials_of(found, row.case.name).items()]
    return render(request, "evals/draft_comparison/conversations.html", {"sides": sides})


def comparison_panel(request: AppRequest, chat: BuildChat) -> str:
    if chat.review is None or chat.status != "idle":
        return ""
    job = comparisons_of(chat).first()
    is_stale = bool(changed_since(chat))
    is_outdated = job is not None and (is_stale or job.subject != subject_of(chat))
    context: dict[str, Any] = {
        "chat": chat,
        "job": job,
        "is_outdated": is_outdated,
        "has_sets": any(file.startswith(f"{SECTION}/") for file in chat.start_files | chat.review.files),
        "can_run": not (is_stale or chat.review.problems),
        "no_worker": job is not None and job.is_active and not worker_is_alive(),
    }
    result = DRAFT_COMPARISON.result_of(job) if job and job.status == "done" and not is_outdated else None
    if result:
        context |= _arranged(result)
    return render_to_string("evals/draft_comparison/comparison.html", context, request)


def landed_panel(request: AppRequest, chat: BuildChat) -> str:
    sets = request.app.eval_sets.filter(revision__case_count__gt=0).select_related("revision")
    fixed = sets.filter(slug=chat.handover.key).first() if chat.handover else None
    return render_to_string("evals/draft_comparison/landed.html", {"fixed": fixed, "has_sets": sets.exists()}, request)


def _arranged(result: BothVersions) -> dict[str, Any]:
    rows = [sorted(rows_of(found), key=lambda row: ORDER.index(row.kind)) for found in result.sets]
    totals = Counter((row.kind, row.tone) for own in rows for row in own)
    sets = [
        {
            "found": found,
            "notes": notes_on(found),
            "rows": [row for row in own if not row.is_quiet],
            "quiet": [row for row in own if row.is_quiet],
        }
        for found, own in zip(result.sets, rows, strict=True)
    ]
    return {"is_done": True, "sets": sets, "totals": sorted(totals.items(), key=lambda item: ORDER.index(item[0][0]))}
