"""The Draft a set page: has a model generate a set, and lets the builder choose which cases to keep."""

from collections.abc import Collection, Sequence
from uuid import UUID

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from blueprint.spec.base import digest_of
from blueprint.store.versions import export_folder
from blueprint.web.form_state import FormState
from blueprint.web.page_context import AppRequest, app_page
from chat_agent.billing.model_source import workspace_settings
from evals.authoring.generate.brief import LONGEST_ABOUT, Brief
from evals.authoring.generate.proposing import likely_cost
from evals.store.generated_sets import CannotAccept, accept_generated
from evals.store.jobs import GENERATE, ToGenerate
from evals.store.models import Job
from evals.store.queueing import require_room_for_agent
from evals.web.views.shared import is_submitted, showing_refusal


@app_page
def index(request: AppRequest) -> HttpResponse:
    app = request.app
    is_posted = request.method == "POST"
    typed = FormState.from_post(request.POST if is_posted else request.GET)
    brief = Brief(about=typed.form.text("about").strip())
    if len(brief.about) > LONGEST_ABOUT:
        typed.reject("about", f"This may be at most {LONGEST_ABOUT:,} characters. It has {len(brief.about):,}.")
    if is_submitted(request, typed) and not typed.errors:
        with showing_refusal(request):
            require_room_for_agent(app)
            given = ToGenerate(version=app.latest.number, files=export_folder(app, with_unfinished=True), brief=brief)
            return redirect(_url_of(GENERATE.queue(app, given, request.user, digest_of(brief.about))))
    if is_posted:
        return _page(request, None, typed)
    jobs = GENERATE.jobs_of(app)
    asked = typed.form.given("job")
    if asked:
        try:
            return _page(request, get_object_or_404(jobs, pk=asked))
        except ValidationError:
            raise Http404 from None
    # A draft costs money, so the last one waits here until it is accepted.
    job = (jobs.filter(subject=digest_of(brief.about)) if brief.about else jobs).first()
    found = GENERATE.result_of(job)
    is_waiting = job and (job.is_active or (found and found.proposal.files and not found.accepted_as))
    return _page(request, job if is_waiting else None, typed)


@app_page
@require_POST
def accept(request: AppRequest, job: UUID) -> HttpResponse:
    app = request.app
    stored = get_object_or_404(GENERATE.jobs_of(app), pk=job, status="done")
    found = GENERATE.result_of(stored)
    generated = found.proposal.eval_set if found else None
    if generated is None:
        raise Http404
    ticked = request.POST.getlist("keep")
    kept = [number for number in range(1, len(generated.spec.cases) + 1) if str(number) in ticked]
    try:
        slug = accept_generated(app, stored, generated, kept)
    except CannotAccept as refusal:
        return _page(request, stored, kept=kept, refusals=refusal.args)
    if not app.eval_sets.filter(slug=slug).exists():
        return redirect(_url_of(stored))
    messages.success(request, "The set is saved. Run it to see whether its cases pass.")
    return redirect(app.url("evals:set", slug))


def _url_of(job: Job) -> str:
    return f"{job.app.url('evals:generate')}?job={job.pk}"


def _page(
    request: AppRequest,
    job: Job | None,
    typed: FormState | None = None,
    kept: Collection[int] | None = None,
    refusals: Sequence[str] = (),
) -> HttpResponse:
    app = request.app
    about = GENERATE.input_of(job).brief.about if job else ""
    form = (typed or FormState({"about": about})).form
    found = GENERATE.result_of(job) if job and job.status == "done" else None
    generated = found.proposal.eval_set if found else None
    brief = Brief(about=form.text("about").strip())
    files = export_folder(app, with_unfinished=True)
    cases = generated.spec.cases if generated else ()
    context = {
        "form": form,
        "estimate": likely_cost(files, brief, workspace_settings(app.workspace_id).agent),
        "job": job,
        "back": job and _url_of(job),
        "about": about,
        "found": found,
        "generated": generated,
        "cases": [(number, case, kept is None or number in kept) for number, case in enumerate(cases, 1)],
        "refusals": refusals,
        "accepted": found and found.accepted_as and app.eval_sets.filter(slug=found.accepted_as).first(),
    }
    return render(request, "evals/generate.html", context)
