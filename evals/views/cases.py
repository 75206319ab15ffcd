"""Adding, editing, moving and deleting a set's cases. A case is addressed by its number in the set."""

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from blueprint.drafts import Draft
from blueprint.pages import AppRequest, app_page
from evals.forms import check_fields, value_rows
from evals.forms.case_form import SPEAKERS, blank_case_draft, case_draft, read_case
from evals.models import StoredSet
from evals.spec.models import MOST_CASES, Case
from evals.store.sets import EditConflict, update_set
from evals.views.sets import CONFLICT, stored_set


@app_page
def edit(request: AppRequest, slug: str, number: int | None = None) -> HttpResponse:
    stored, app = stored_set(request, slug), request.app.latest.blueprint.app
    if request.method != "POST":
        case = _case(stored, number) if number is not None else None
        draft = case_draft(case) if case else blank_case_draft(app)
        draft.values |= {"was_title": case.title, "was_digest": case.digest} if case else {}
    elif action := (draft := Draft.from_post(request.POST)).form.text("action"):
        draft.apply(action)
    elif saved := _save(stored, draft, request):
        messages.success(request, f"Saved “{saved.title}”.")
        return redirect(request.app.url("evals:set", stored.slug))
    draft.values["turns"] = draft.values.get("turns") or [{}]
    context = {
        "set": stored,
        "number": number,
        "draft": draft,
        "form": draft.form,
        "spec": app,
        "speakers": SPEAKERS,
        "outbound_names": [("", "Any"), *dict.fromkeys([*app.notifications, *app.signals, *app.roles])],
        "kinds": check_fields.KINDS.items(),
        "outbound_kinds": [("", "Anything"), *check_fields.OUTBOUND_KINDS.items()],
        "query_results": check_fields.QUERY_RESULTS,
        "comparisons": value_rows.COMPARISONS,
        "plain_values": [choice for choice in value_rows.COMPARISONS if not choice[0].startswith("$")],
    }
    return render(request, "evals/case_form.html", context)


def _save(stored: StoredSet, draft: Draft, request: AppRequest) -> Case | None:
    """The case is found again by its name, so a change to another case, or to their order, is no conflict."""
    cases = list(stored.spec.cases)
    index = next((i for i, case in enumerate(cases) if case.title == draft.form.text("was_title")), len(cases))
    others = {case.title for i, case in enumerate(cases) if i != index}
    case = read_case(draft, request.app.latest.blueprint.app, others)
    if case is None:
        return None
    if index == MOST_CASES:
        draft.reject("", f"A set holds at most {MOST_CASES:,} cases.")
        return None
    digest_now = cases[index].digest if index < len(cases) else ""
    try:
        if digest_now != draft.form.text("was_digest"):
            raise EditConflict
        cases[index : index + 1] = [case]
        _replace_cases(stored, cases, str(stored.revision_id))
    except EditConflict:
        draft.reject("", f"{CONFLICT} Check their change in another tab, then save again to keep your version.")
        draft.values["was_digest"] = digest_now
        return None
    return case


@require_POST
@app_page
def move(request: AppRequest, slug: str, number: int) -> HttpResponse:
    stored = stored_set(request, slug)
    _case(stored, number)
    cases = list(stored.spec.cases)
    cases.insert(max(number - 2, 0) if request.POST.get("direction") == "up" else number, cases.pop(number - 1))
    return _rearrange(request, stored, cases)


@app_page
def delete(request: AppRequest, slug: str, number: int) -> HttpResponse:
    stored = stored_set(request, slug)
    case = _case(stored, number)
    if request.method != "POST":
        return render(request, "evals/delete.html", {"set": stored, "case": case})
    return _rearrange(request, stored, [other for other in stored.spec.cases if other is not case])


def _rearrange(request: AppRequest, stored: StoredSet, cases: list[Case]) -> HttpResponse:
    try:
        _replace_cases(stored, cases, request.POST.get("revision", ""))
    except EditConflict:
        messages.error(request, f"{CONFLICT} Nothing was changed; here it is as it is now.")
    return redirect(request.app.url("evals:set", stored.slug))


def _replace_cases(stored: StoredSet, cases: list[Case], seen_revision: str) -> None:
    update_set(stored, stored.spec.model_copy(update={"cases": tuple(cases)}), seen_revision=seen_revision)


def _case(stored: StoredSet, number: int) -> Case:
    if not 1 <= number <= len(stored.spec.cases):
        raise Http404
    return stored.spec.cases[number - 1]
