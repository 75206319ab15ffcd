"""The Models tab."""

import re

from django.http import HttpResponse
from django.shortcuts import redirect, render

from blueprint.common.problems import UsageError
from blueprint.web.form_state import Field, FormState
from blueprint.web.page_context import AppRequest, app_page
from chat_agent.billing.model_source import ModelSource
from chat_agent.llm.settings import ModelChoice
from evals.improve.model_choice.running import TRIALS, choices_of, likely_cost
from evals.improve.model_choice.standings import SideBySide
from evals.results.records import CaseResult
from evals.spec.models import MOST_REPEATS
from evals.store.affording import why_no_agent
from evals.store.jobs.model_choice import MODEL_CHOICE, ModelsToTry
from evals.store.jobs.queue import queue_job
from evals.store.queueing import CannotRun
from evals.store.suites import Snapshot, runnable_sets, suite_to_estimate
from evals.web.forms.counts import read_count


@app_page
def index(request: AppRequest) -> HttpResponse:
    app, sets, source = request.app, runnable_sets(request.app), ModelSource.of(request.workspace.pk)
    settings, offered = source.settings, source.offered()
    job = app.jobs.filter(kind=MODEL_CHOICE.name).first()
    last_tried = MODEL_CHOICE.input_of(job).models if job else []
    usual = {"models": "\n".join(last_tried or offered[:3] or [settings.agent.label]), "trials": str(TRIALS)}
    is_posted = request.method == "POST"
    state = FormState.from_post(request.POST) if is_posted else FormState(usual)
    form, trials = state.form, read_count(state.form["trials"], 1, MOST_REPEATS) or TRIALS
    chosen = [stored for stored in sets if form.text("set") in ("", stored.slug)]
    wants_to_start = is_posted and not form.given("action")
    choices = _choices(form["models"], source, complains=wants_to_start)
    if wants_to_start and not state.errors:
        try:
            if not chosen:
                raise CannotRun("There is no such set with cases. Choose another.")
            if refusal := why_no_agent(app, choices):
                raise CannotRun(refusal)
            given = ModelsToTry(
                workspace=app.workspace_id,
                snapshot=Snapshot.of(app, chosen),
                models=[each.label for each in choices],
                trials=trials,
            )
            queue_job(app, MODEL_CHOICE, given, request.user)
            return redirect(app.url("evals:models"))
        except CannotRun as error:
            state.reject("", str(error))
    found = MODEL_CHOICE.result_of(job) if job else None
    context = {
        "form": form,
        "offered": offered,
        "set_choices": [("", "All sets"), *((stored.slug, str(stored)) for stored in sets)],
        "estimate": likely_cost(suite_to_estimate(app, chosen), choices or [settings.agent], settings.judge, trials),
        "estimate_aside": "" if choices else f"That is for {settings.agent.label} alone.",
        "job": job,
        "found": found,
        "disputed": _disputed(found) if found else [],
    }
    return render(request, "evals/model_choice.html", context)


def _choices(field: Field, source: ModelSource, *, complains: bool) -> list[ModelChoice]:
    try:
        return choices_of(re.split(r"[\s,]+", field.field_text), source.choose)
    except UsageError as error:
        if complains:
            field.reject(str(error))
        return []


def _disputed(found: SideBySide) -> list[tuple[CaseResult, ...]]:
    """Each case that some model did not pass, as every model played it."""
    by_model = ([case for run in each.runs for case in run.cases] for each in found.models)
    return [row for row in zip(*by_model, strict=True) if any(case.status != "passed" for case in row)]
