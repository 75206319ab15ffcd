"""A read-only look at the rows that the app's users really have."""

from itertools import takewhile

from django.core.paginator import Paginator
from django.http import Http404, HttpResponse
from django.shortcuts import render
from psycopg import sql

from blueprint.runtime.errors import CodeError, DatabaseUnavailable
from blueprint.runtime.live.live_data import LiveApp
from blueprint.runtime.postgres.connection import AppConnection
from blueprint.runtime.schema.catalog import Relation, read_catalog
from blueprint.runtime.secrets import Secrets
from blueprint.store.databases import live
from blueprint.store.models import Version
from blueprint.web.editors.app_file import Data
from blueprint.web.editors.schema import schema_of
from blueprint.web.page_context import AppRequest, app_page

_ROWS = 50
_SHOWN_CHARACTERS = 200
# More is read than is shown, so that a secret which lies across the cut is still recognised.
_READ_CHARACTERS = 10_000


@app_page
def rows(request: AppRequest, name: str) -> HttpResponse:
    found = _read(request.app.published, name, request.GET.get("rows")) if request.app.published else None
    if found is None and name not in schema_of(request.app).tables:
        raise Http404
    return render(request, "editors/live_rows.html", {"name": name} | (found or {}))


def _read(published: Version, name: str, number: str | None) -> Data | None:
    """None if the live database has no such table."""
    try:
        with live(published, LiveApp) as running:
            try:
                with running.reading() as connection:
                    table = read_catalog(connection).tables.get(name)
                    return _page(connection, table, number, running.secrets) if table else None
            except CodeError as error:
                return {"problem": running.secrets.mask_text(error.message)}
    except (CodeError, DatabaseUnavailable) as error:
        return {"problem": str(error)}


def _page(connection: AppConnection, table: Relation, number: str | None, secrets: Secrets) -> Data:
    cut = sql.SQL("left({}::text, {})")
    cells = sql.SQL(", ").join(cut.format(sql.Identifier("t", name), _READ_CHARACTERS) for name in table.columns)
    order = sql.SQL(", ").join(sql.Identifier("t", name) for name in table.primary_key or ("tableoid", "ctid"))
    with connection.guarded():
        (count,) = connection.raw.execute(sql.SQL("select count(*) from {}").format(sql.SQL(table.sql))).fetchall()[0]
        page = Paginator(range(count), _ROWS).get_page(number)
        query = sql.SQL("select {} from {} t order by {} limit {} offset {}")
        found = connection.raw.execute(query.format(cells, sql.SQL(table.sql), order, _ROWS, (page.number - 1) * _ROWS))
        listed = [[cell and _shown(cell, secrets) for cell in row] for row in found]
    return {"columns": list(table.columns), "rows": listed, "page": page}


def _shown(text: str, secrets: Secrets) -> str:
    masked = secrets.mask_text(text)
    if len(text) <= _SHOWN_CHARACTERS:
        return masked
    # The two part ways where a secret lies across the cut.
    pairs = zip(secrets.mask_text(text[:_SHOWN_CHARACTERS]), masked, strict=False)
    return "".join(same for same, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)) + "…"
