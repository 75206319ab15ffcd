"""The Sharpen tab."""

from uuid import UUID

from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from blueprint.spec.differences import changed_files
from blueprint.spec.folder import parse_blueprint
from blueprint.store.models import App
from blueprint.store.versions import land_version
from blueprint.web.form_state import FormState
from blueprint.web.page_context import AppRequest, app_page
from chat_agent.billing.model_source import workspace_settings
from evals.improve.sharpen.search import CAUTION, MOST_RUNS, Options, likely_cost
from evals.improve.suites import AppSuite
from evals.spec.unchecked import sets_in
from evals.store.affording import why_no_agent
from evals.store.jobs.queue import queue_job
from evals.store.jobs.sharpen import SHARPEN, ToSharpen
from evals.store.queueing import CannotRun
from evals.store.suites import Snapshot, runnable_sets, suite_to_estimate
from evals.web.forms.counts import read_count


@app_page
def index(request: AppRequest) -> HttpResponse:
    app, sets, usual = request.app, runnable_sets(request.app), Options()
    state = FormState.from_post(request.POST) if request.method == "POST" else FormState({"budget": str(usual.budget)})
    budget = read_count(state.form["budget"], usual.confirm + 2, MOST_RUNS) or usual.budget
    options, with_roles = (
        Options(reword=bool(state.form.given("reword")), budget=budget),
        bool(state.form.given("roles")),
    )
    suite = suite_to_estimate(app, sets, with_roles=with_roles)
    if request.method == "POST" and not state.form.given("action") and not state.errors:
        try:
            if not (sets and suite.instructions):
                raise CannotRun("The agent has no instructions to shorten." if sets else "Add a case first.")
            if refusal := why_no_agent(app):
                raise CannotRun(refusal)
            given = ToSharpen(snapshot=Snapshot.of(app, sets), with_roles=with_roles, options=options)
            queue_job(app, SHARPEN, given, request.user)
            return redirect(app.url("evals:sharpen"))
        except CannotRun as error:
            state.reject("", str(error))
    estimate, aside = likely_cost(suite, options, workspace_settings(request.workspace.pk))
    context = {"form": state.form, "estimate": estimate, "estimate_aside": aside, "caution": CAUTION}
    if job := app.jobs.filter(kind=SHARPEN.name).first():
        context["job"] = job
    if job and (found := SHARPEN.result_of(job)):
        given = SHARPEN.input_of(job)
        now = AppSuite(app.latest.files, [], given.with_roles).instructions
        context |= {
            "found": found,
            "files": changed_files(
                *(
                    {f"{label} instructions": text for label, text in texts.items()}
                    for texts in (found.before, found.after)
                )
            ),
            "is_accepted": now == {label: text for label, text in found.after.items() if text.strip()},
            "is_stale": _is_stale(app, given),
        }
    return render(request, "evals/sharpen.html", context)


@app_page
@require_POST
@transaction.atomic
def accept(request: AppRequest, job: UUID) -> HttpResponse:
    app = request.app
    app.lock()
    stored = get_object_or_404(app.jobs, pk=job, kind=SHARPEN.name, status="done")
    found, given = SHARPEN.result_of(stored), SHARPEN.input_of(stored)
    if found is None or not found.changed:
        raise Http404
    files = AppSuite(app.latest.files, []).with_instructions(found.changed).files if not _is_stale(app, given) else None
    if files:
        version = land_version(app, files, request.user, "Sharpened the instructions")
        messages.success(request, f"The shorter instructions are saved as {version}.")
    else:
        messages.error(request, "The app or its sets have changed since this result, so it was not saved again.")
    return redirect(app.url("evals:sharpen"))


def _is_stale(app: App, given: ToSharpen) -> bool:
    """A newer case might need a line that was dropped."""
    then = {slug: each.digest for slug, each in sets_in(given.snapshot.files).items()}
    now = {stored.slug: stored.revision.digest for stored in runnable_sets(app)}
    return then != now or parse_blueprint(given.snapshot.files).chat_digest != app.latest.chat_digest
