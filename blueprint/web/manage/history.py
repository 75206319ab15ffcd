"""An app's versions: the list, the difference between two, and restoring one."""

from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from blueprint.common.problems import InvalidFiles
from blueprint.spec.differences import changed_files
from blueprint.store import extensions
from blueprint.store.models import App, Version
from blueprint.store.versions import renaming_if_restored, restore_version, restored_files
from blueprint.web.page_context import AppRequest, app_page
from blueprint.web.responses import page_of

_VERSIONS_A_PAGE = 25
_LINES_A_PAGE = 2_000
_SET_CHANGES_SHOWN = 25


@app_page
def index(request: AppRequest) -> HttpResponse:
    versions = request.app.versions.defer("files").select_related("author").prefetch_related("publications__author")
    page = page_of(request, versions.order_by("-number"), "versions", _VERSIONS_A_PAGE)
    return render(request, "blueprint/versions.html", {"versions": page})


@app_page
def compare(request: AppRequest) -> HttpResponse:
    """`from` defaults to the version before `to`, and 0 is the empty app."""
    app = request.app
    after = numbered(app, request.GET.get("to", str(app.latest.number)))
    start = request.GET.get("from", str(after.number - 1))
    before = None if start == "0" else numbered(app, start)
    files = changed_files(before.files if before else {}, after.files)
    first, last = (after, before) if before and before.number > after.number else (before, after)
    set_changes = [
        change
        for section in extensions.folder_sections
        for change in section.changes_between(first, last, _SET_CHANGES_SHOWN + 1)
    ]
    context: dict[str, object] = {
        "set_changes": set_changes[:_SET_CHANGES_SHOWN],
        "has_more_set_changes": len(set_changes) > _SET_CHANGES_SHOWN,
        "before": before,
        "after": after,
        "files": files,
        "choices": app.versions.order_by("-number").values_list("number", "note"),
        "whole_url": comparison_url(before, after),
    }
    for file in files:
        if file.name == request.GET.get("file"):
            context |= {"whole": file, "lines": page_of(request, file.all_lines, "page", _LINES_A_PAGE)}
    return render(request, "blueprint/compare.html", context)


@app_page
def restore(request: AppRequest, number: int) -> HttpResponse:
    app = request.app
    version = numbered(app, str(number))
    errors = []
    if request.method == "POST":
        try:
            with transaction.atomic():
                app.lock()
                if request.POST.get("seen") == str(app.latest.number):
                    landed = restore_version(version, request.user)
                    messages.success(request, f"{version} was restored as {landed}. It is not published yet.")
                    return redirect(app.url("versions:index"))
            errors = [f"{app.latest} has landed since you opened this page. Look at what would change now."]
        except InvalidFiles as invalid:
            errors = list(map(str, invalid.problems))
    files = restored_files(version)
    context = {
        "version": version,
        "errors": errors,
        "renames": renaming_if_restored(version).in_words(),
        "files": changed_files(app.latest.files, files),
        "staying": [name for name, text in files.items() if version.files.get(name) != text],
        "whole_url": comparison_url(app.latest, version),
    }
    return render(request, "blueprint/restore.html", context)


def numbered(app: App, number: str) -> Version:
    if not number.isdecimal() or len(number) > 9:
        raise Http404
    return get_object_or_404(app.versions, number=int(number))


def comparison_url(before: Version | None, after: Version) -> str:
    return f"{after.app.url('versions:compare')}?from={before.number if before else 0}&to={after.number}"
