"""What evals add to a Build chat's page."""

from collections import Counter
from typing import Any

from django.template.loader import render_to_string

from blueprint.queue.workers import worker_is_alive
from blueprint.web.page_context import AppRequest
from chat_agent.build.chat.drafts import changed_since
from chat_agent.build.chat.models import BuildChat
from evals.authoring.draft_comparison.both_versions import BothVersions
from evals.authoring.draft_comparison.rows import ORDER, notes_on, rows_of
from evals.spec.folder import SECTION
from evals.store.jobs.draft_comparison import DRAFT_COMPARISON, comparisons_of, subject_of


def comparison(request: AppRequest, chat: BuildChat) -> str:
    if chat.review is None or chat.status != "idle":
        return ""
    job, is_stale = comparisons_of(chat).first(), bool(changed_since(chat))
    is_outdated = job is not None and (is_stale or job.subject != subject_of(chat))
    context: dict[str, Any] = {
        "chat": chat,
        "job": job,
        "is_outdated": is_outdated,
        "has_sets": any(file.startswith(f"{SECTION}/") for file in chat.start_files | chat.review.files),
        "can_run": not (is_stale or chat.review.problems),
        "no_worker": job is not None and job.is_active and not worker_is_alive(),
    }
    if job and job.status == "done" and not is_outdated and (result := DRAFT_COMPARISON.result_of(job)):
        context |= _arranged(result)
    return render_to_string("evals/draft_comparison/comparison.html", context, request)


def sets_to_run(request: AppRequest, chat: BuildChat) -> str:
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
