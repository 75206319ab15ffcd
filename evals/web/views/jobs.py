"""A job's progress, as a part of the page that started it."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from blueprint.queue.workers import worker_is_alive
from blueprint.web.page_context import AppRequest, app_page, next_page


@app_page
def progress(request: AppRequest, job: UUID) -> HttpResponse:
    found = get_object_or_404(request.app.jobs.defer("input_json", "result_json"), pk=job)
    if not request.headers.get("HX-Request"):
        return redirect(request.app.url("evals:index"))
    is_in_place = "in_place" in request.GET
    if not found.is_active:
        ended = HttpResponse(status=204, headers={"HX-Trigger": "job-ended"})
        return ended if is_in_place else HttpResponseClientRefresh()
    context = {"job": found, "no_worker": not worker_is_alive(), "in_place": is_in_place}
    return render(request, "evals/parts/job_progress.html", context)


@app_page
@require_POST
def cancel(request: AppRequest, job: UUID) -> HttpResponse:
    get_object_or_404(request.app.jobs.only("pk", "app"), pk=job).cancel()
    return redirect(next_page(request) or request.app.url("evals:index"))
