"""Starting and reading the comparison of a draft."""

from uuid import UUID

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from blueprint.web.page_context import AppRequest, app_page
from chat_agent.build.chat.review_views import explaining
from chat_agent.build.chat.showing import stored_chat
from evals.authoring.draft_comparison.both_versions import SIDES
from evals.authoring.draft_comparison.rows import rows_of, trials_of
from evals.store.jobs.draft_comparison import DRAFT_COMPARISON, queue_comparison
from evals.web.views import build_panels


@app_page
@require_POST
def start(request: AppRequest, chat: UUID) -> HttpResponse:
    found = stored_chat(request, chat)
    with explaining(request):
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
    return HttpResponse(build_panels.comparison(request, found))


@app_page
def case_trials(request: AppRequest, job: UUID, number: int, case: int) -> HttpResponse:
    stored = get_object_or_404(request.app.jobs.defer("input_json"), pk=job, kind=DRAFT_COMPARISON.name)
    result = DRAFT_COMPARISON.result_of(stored)
    if result is None or not 1 <= number <= len(result.sets):
        raise Http404
    found = result.sets[number - 1]
    if not 1 <= case <= len(rows := rows_of(found)):
        raise Http404
    sides = [(SIDES[side], trial) for side, trial in trials_of(found, rows[case - 1].case.name).items()]
    return render(request, "evals/draft_comparison/conversations.html", {"sides": sides})
