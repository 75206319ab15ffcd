"""Downloading an app as a zip, and uploading one."""

import io

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import content_disposition_header

from blueprint import extensions
from blueprint.pages import AppRequest, app_page
from blueprint.spec.archive import read_archive, write_archive
from blueprint.spec.problems import InvalidFiles, Problem
from blueprint.versions import export_folder, push_folder


@app_page
def download(request: AppRequest) -> HttpResponse:
    app = request.app
    response = HttpResponse(write_archive(app.slug, export_folder(app)), content_type="application/zip")
    response["Content-Disposition"] = content_disposition_header(True, f"{app.slug}-{app.latest}.zip") or ""
    return response


@app_page
def upload(request: AppRequest) -> HttpResponse:
    app, problems = request.app, []
    if request.method == "POST":
        member = request.user.memberships.get(workspace=app.workspace)
        try:
            files = uploaded_files(request)
            pushed = push_folder(member, files, note="Uploaded", slug=app.slug, prune="prune" in request.POST)
        except InvalidFiles as invalid:
            problems = invalid.problems
        else:
            messages.success(request, f"The zip landed as {pushed.version}.")
            for note in pushed.notes:
                messages.warning(request, note)
            return redirect(f"{app.url('versions:compare')}?to={pushed.version.number}")
    return render(request, "blueprint/upload.html", {"problems": problems})


def uploaded_files(request: HttpRequest) -> dict[str, str]:
    """Raises InvalidFiles."""
    if (chosen := request.FILES.get("zip")) is None:
        raise InvalidFiles([Problem("The zip", None, "Choose a file first.")])
    return read_archive(chosen.file or io.BytesIO(), tuple(section.name for section in extensions.folder_sections))
