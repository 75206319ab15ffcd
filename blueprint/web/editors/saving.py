"""What every editor's save shares: noticing a newer save, checking the whole app, and landing one version."""

from collections.abc import Callable, Mapping, Sequence

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import render

from blueprint.common.problems import InvalidData, InvalidFiles, KeyPath, Mistake
from blueprint.spec.differences import ChangedFile, changed_files
from blueprint.spec.folder import APP_FILE, Files
from blueprint.spec.models import AppFile
from blueprint.spec.renames.names import Renaming
from blueprint.spec.yaml.patcher import Renames, is_same
from blueprint.store.models import Version
from blueprint.store.versions import land_version, names_after
from blueprint.web.editors.app_file import Data, checked, edited_text
from blueprint.web.form_state import FormState
from blueprint.web.page_context import AppRequest


class Editing:
    """One request to an editor: its form, which starts as what `shown` gives, and the steps of saving it."""

    def __init__(self, request: AppRequest, shown: Callable[[], Data] = dict) -> None:
        self.request = request
        if request.method == "POST":
            self.state = FormState.from_post(request.POST)
            self.state.apply(self.state.form.text("action"))
        else:
            self.state = FormState.showing(shown() | {"version": str(request.app.latest.number)})
        self.form = self.state.form
        self.wants_to_save = request.method == "POST" and not self.form.text("action")
        self._their_change: list[ChangedFile] = []

    def save(self, attempt: Callable[[], bool]) -> bool:
        """If the form was posted to be saved, makes the attempt with the app locked. Says whether it was saved."""
        if not self.wants_to_save:
            return False
        with transaction.atomic():
            self.request.app.lock()
            return attempt()

    @property
    def latest(self) -> Version:
        return self.request.app.latest

    @property
    def app(self) -> AppFile:
        return self.latest.blueprint.app

    @property
    def opened(self) -> Version | None:
        """The version that the form was filled from."""
        number = self.form.text("version")
        is_number = number.isdecimal() and len(number) < 10
        return self.request.app.versions.defer("files").filter(number=int(number)).first() if is_number else None

    def render(self, template: str, context: Data) -> HttpResponse:
        return render(self.request, template, {"form": self.form, "their_change": self._their_change, **context})

    def meets_newer_save(self, part: Callable[[Version], Files], message: str) -> bool:
        """Refuses if this part has changed since the form was opened. The next try is deliberate, and is let by."""
        opened = self.opened
        before, after = part(opened) if opened else {}, part(self.latest)
        if before == after:
            return False
        self._their_change = changed_files(before, after)
        self.state.reject("", message)
        self.state.values["version"] = str(self.latest.number)
        return True

    def check(self, data: Data, fields: Mapping[KeyPath, str]) -> AppFile | None:
        """None if the form has mistakes. `fields` names the field that each path came from."""
        try:
            app = checked(data)
        except InvalidData as invalid:
            marked = set(self.state.errors) - {""}
            for mistake in invalid.mistakes:
                paths = (mistake.path[:length] for length in range(len(mistake.path), 0, -1))
                name = next((fields[path] for path in paths if path in fields), None)
                if name not in marked:
                    self.state.reject(name or "", mistake.message if name else _elsewhere(mistake))
            return None
        return None if self.state.errors else app

    def land_app(self, app: AppFile | None, note: str, renames: Renames, advice: Sequence[str] = ()) -> bool:
        """Lands what `check` gave, unless the form has mistakes."""
        if app is None or self.state.errors:
            return False
        files = self.latest.files
        if not is_same(app.as_data(), self.app.as_data()):
            files = files | {APP_FILE: edited_text(files[APP_FILE], self.app, app, renames)}
        return self.land(files, note, advice, renames)

    def land(self, files: Files, note: str, advice: Sequence[str] = (), renames: Renames | None = None) -> bool:
        if files == self.latest.files:
            messages.info(self.request, "Nothing changed, so no new version was made.")
            return True
        try:
            names = names_after(self.request.app, renames or {})
            version = land_version(self.request.app, files, self.request.user, note, names)
        except InvalidFiles as invalid:
            for problem in invalid.problems:
                self.state.reject("", problem.message)
            return False
        if version.renaming:
            advice = [_who_follows(version.renaming), *advice]
        messages.success(self.request, " ".join([f"{note}. Saved as {version}.", *advice]))
        return True


def _who_follows(renaming: Renaming) -> str:
    if renaming.within("roles"):
        return "Eval sets follow now, and its users and invites when you publish."
    if renaming.within("signals"):
        return "Eval sets follow now, and its webhooks when you publish."
    return "Eval sets follow."


def _elsewhere(mistake: Mistake) -> str:
    match mistake.path:
        case (str(section), str(name), *_) if section != "agent":
            return f"This would break the {section.removesuffix('s')} `{name}`: {mistake.message}"
    return mistake.message
