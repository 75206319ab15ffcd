"""Whether a version's code fits its tables. It is worked out once, and kept with the version."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

from django.core.cache import caches
from pydantic import TypeAdapter

from blueprint.runtime.errors import CodeError, DatabaseUnavailable, SetupError
from blueprint.runtime.fit.checking import misfits_of
from blueprint.runtime.row_security.policies import ClosedUse
from blueprint.spec.analysis.misfits import Misfit, parsed_python_in, python_misfits
from blueprint.spec.analysis.uses import Place
from blueprint.spec.base import digest_of
from blueprint.spec.models import Blueprint
from blueprint.store.databases import throwaway
from blueprint.store.models import App, Version

_KEPT_SECONDS = 10 * 60
_SECONDS_BETWEEN_TRIES = 60
_NOT_CODE = {
    "name": True,
    "agent": True,
    "roles": {"__all__": {"instructions", "user"}},
    "tools": {"__all__": {"description"}},
}


@dataclass(frozen=True)
class Fit:
    """What checking a version's code against its tables found."""

    code_digest: str
    misfits: list[Misfit]
    closed_uses: list[ClosedUse] = field(default_factory=list)
    failure: str | None = None
    """Why the migrations did not run. Only the Python was checked then."""

    @property
    def problems(self) -> list[str]:
        return [*filter(None, [self.failure]), *dict.fromkeys(map(str, self.misfits))]


_STORED = TypeAdapter(Fit)


def check_fit(app: App, blueprint: Blueprint) -> Fit:
    """Checks on a throwaway database, and remembers for the version that may then land. Raises DatabaseUnavailable."""
    spec = blueprint.app
    digest = _code_digest(blueprint)
    key = f"fit:{app.pk}:{digest}"
    known = caches["process"].get(key)
    if isinstance(known, Fit):
        return known
    # A hook on a missing table would keep the app from starting.
    without_hooks = replace(blueprint, app=spec.model_copy(update={"hooks": {}}))
    try:
        with throwaway(app, without_hooks, offline=True) as running:
            fit = Fit(digest, misfits_of(spec, running), running.closed_uses())
    except (SetupError, CodeError) as error:
        return Fit(digest, list(python_misfits(spec, parsed_python_in(spec))), failure=str(error))
    caches["process"].set(key, fit, _KEPT_SECONDS)
    return fit


def fit_of(version: Version, *, retry: bool = False) -> Fit:
    """`retry` runs migrations that failed again, as the cause may have passed. Raises DatabaseUnavailable."""
    fit = _stored(version)
    if fit is None or (retry and fit.failure):
        fit = _unchanged_fit(version) or check_fit(version.app, version.blueprint)
        version.fit_json = _STORED.dump_python(fit, mode="json")
        Version.objects.filter(pk=version.pk).update(fit_json=version.fit_json)
    return fit


def fit_if_available(version: Version) -> Fit | None:
    """Like `fit_of`, but None while the server of throwaway databases is away. Pages do not wait for it each time."""
    key = f"fit-unavailable:{version.pk}"
    if version.fit_json is None and caches["process"].get(key):
        return None
    with suppress(DatabaseUnavailable):
        return fit_of(version)
    caches["process"].set(key, True, _SECONDS_BETWEEN_TRIES)
    return None


def fit_notes(version: Version) -> list[str]:
    fit = fit_if_available(version)
    if fit is None:
        return [f"{version} could not be checked against its tables yet. It will be before it is published."]
    return [f"{version} does not fit. {problem}" for problem in fit.problems]


def linked_problems(version: Version) -> list[tuple[str, str, str]]:
    """Each problem, with the address and the words of a link to where it is mended."""
    fit, app = fit_if_available(version), version.app
    if fit is None:
        return []
    rows = [(fit.failure, app.url("data:index"), "Open the migrations")] if fit.failure else []
    for misfit in fit.misfits:
        if misfit.kind == "routine":
            rows.append((str(misfit), app.url("data:new_migration"), "Add a migration"))
        else:
            rows.append((str(misfit), editor_url(app, misfit.place), f"Edit {misfit.place.name}"))
    return list(dict.fromkeys(rows))


def editor_url(app: App, place: Place) -> str:
    namespace = "data" if place.section == "hooks" else place.section
    return app.url(f"{namespace}:edit_{place.section.removesuffix('s')}", place.name)


def _stored(version: Version) -> Fit | None:
    return None if version.fit_json is None else _STORED.validate_python(version.fit_json)


def _unchanged_fit(version: Version) -> Fit | None:
    """The fit of the version before, if only words have changed since."""
    before = version.app.versions.defer("files").filter(number=version.number - 1).first()
    fit = _stored(before) if before else None
    return fit if fit and not fit.failure and fit.code_digest == _code_digest(version.blueprint) else None


def _code_digest(blueprint: Blueprint) -> str:
    code = blueprint.app.model_dump(mode="json", exclude=_NOT_CODE)  # type: ignore[arg-type]
    return digest_of([code, [step.digest for step in blueprint.migrations]])
