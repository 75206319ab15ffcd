"""Refuses newly typed SQL that can never work. What a later migration may put right is saved, and then listed."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from blueprint.runtime.errors import DatabaseUnavailable
from blueprint.spec.models import AppFile, Blueprint
from blueprint.store.fit import check_fit
from blueprint.store.models import App
from blueprint.web.form_state import Field


@dataclass(frozen=True)
class TypedQuery:
    field: Field
    sql: str
    only_reads: bool = False


def check_queries(app: App, edited: AppFile, queries: Sequence[TypedQuery]) -> None:
    if not queries:
        return
    with suppress(DatabaseUnavailable):
        fit = check_fit(app, Blueprint(edited, app.latest.blueprint.migrations))
        if fit.failure:
            # While the migrations fail, an empty database can still judge the syntax.
            fit = check_fit(app, Blueprint(edited, ()))
        for query in queries:
            refused = ("syntax", "writes") if query.only_reads else ("syntax",)
            found = [misfit for misfit in fit.misfits if misfit.sql == query.sql and misfit.kind in refused]
            for message in dict.fromkeys(misfit.message for misfit in found):
                query.field.reject(message)
