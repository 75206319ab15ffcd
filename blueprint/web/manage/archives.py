"""Downloading an app as a zip, and uploading one."""

import base64
import io
from typing import IO

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header

from blueprint.common.problems import InvalidFiles, Problem
from blueprint.spec.archive import read_archive, write_archive
from blueprint.store import extensions
from blueprint.store.versions import LossNotAccepted, export_folder, push_folder
from blueprint.web.page_context import AppRequest, app_page
from blueprint.web.responses import done


@app_page
def download(request: AppRequest) -> HttpResponse:
    app = request.app
    response = HttpResponse(write_archive(app.slug, export_folder(app)), content_type="application/zip")
    response["Content-Disposition"] = content_disposition_header(True, f"{app.slug}-{app.latest}.zip") or ""
    return response


@app_page
def upload(request: AppRequest) -> HttpResponse:
    app = request.app
    problems = []
    if request.method == "POST":
        try:
            files = _held_files(request.POST["held_zip"]) if "held_zip" in request.POST else uploaded_files(request)
            prune = "prune" in request.POST
            accepted = request.POST.get("accepted", "")
            pushed = push_folder(request.member, files, note="Uploaded", slug=app.slug, prune=prune, accepted=accepted)
        except LossNotAccepted as loss:
            # A browser will not send a file again, so the page that asks holds it.
            held_zip = base64.b64encode(write_archive("app", files)).decode()
            context = {"set_changes": loss.changes, "digest": loss.digest, "held_zip": held_zip}
            return render(request, "blueprint/confirm_upload.html", context)
        except InvalidFiles as invalid:
            problems = invalid.problems
        else:
            url = f"{app.url('versions:compare')}?to={pushed.version.number}"
            return done(request, f"The zip landed as {pushed.version}.", url, pushed.notes)
    return render(request, "blueprint/upload.html", {"problems": problems})


def uploaded_files(request: HttpRequest) -> dict[str, str]:
    """Raises InvalidFiles."""
    chosen = request.FILES.get("zip")
    if chosen is None:
        raise InvalidFiles([Problem("The zip", None, "Choose a file first.")])
    return _files_in(chosen.file or io.BytesIO())


def _held_files(held_zip: str) -> dict[str, str]:
    try:
        return _files_in(io.BytesIO(base64.b64decode(held_zip)))
    except ValueError:
        raise InvalidFiles([Problem("The zip", None, "It did not arrive whole. Choose it again.")]) from None


def _files_in(archive: IO[bytes]) -> dict[str, str]:
    return read_archive(archive, tuple(section.name for section in extensions.folder_sections))
