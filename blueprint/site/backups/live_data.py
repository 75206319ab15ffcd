"""An app's live database, into a backup and out of one. Both can run a builder's code, so both log in as the app."""

from collections.abc import Iterator
from contextlib import contextmanager
from zipfile import ZipFile

from psycopg import sql
from psycopg.conninfo import make_conninfo

from blueprint.runtime.postgres.connecting import connect
from blueprint.runtime.postgres.connection import SUPABASE_SEARCH_PATH
from blueprint.runtime.postgres.databases import Database
from blueprint.site.backups.archive import LiveDump
from blueprint.site.backups.programs import Programs

_ROLES_NAMED = """select distinct rolname from pg_shdepend join pg_roles r on r.oid = refobjid
where dbid = (select oid from pg_database where datname = %s) and refclassid = 'pg_authid'::regclass
    and deptype <> 'o' order by 1"""
_FUNCTIONS_WITH_NO_PATH = """select p.oid::regprocedure::text from pg_proc p join pg_language l on l.oid = prolang
where prokind = 'f' and lanname in ('sql', 'plpgsql') and pg_has_role(proowner, 'usage')
    and not exists (select from unnest(proconfig) setting where setting ^@ 'search_path=')"""


def dump_live(programs: Programs, server_url: str, database: Database, entry: LiveDump, archive: ZipFile) -> None:
    with connect(server_url) as admin:
        entry.roles = [name for (name,) in admin.execute(_ROLES_NAMED, [database.name])]
    # The login role itself can read what the owner made, and also what was made after a SET ROLE NONE.
    as_login = make_conninfo(database.conninfo, options="-c role=none")
    with archive.open(entry.member, "w", force_zip64=True) as member:
        programs.dump(as_login, member, "--exclude-table-data=_greenroom.changes")


def load_live(programs: Programs, database: Database, entry: LiveDump, archive: ZipFile) -> None:
    database.admin.ensure_roles(entry.roles)
    with archive.open(entry.member) as member:
        programs.restore(database.conninfo, member, "--section=pre-data")
    with _functions_given_a_path(database), archive.open(entry.member) as member:
        programs.restore(database.conninfo, member, "--section=data", "--section=post-data")


@contextmanager
def _functions_given_a_path(database: Database) -> Iterator[None]:
    """pg_restore empties the search path, which breaks a check, an index or a view whose function names no schema."""
    with connect(database.conninfo, options="-c search_path=pg_catalog") as connection:
        functions = [sql.SQL(name) for (name,) in connection.execute(_FUNCTIONS_WITH_NO_PATH)]
        for function in functions:
            connection.execute(
                sql.SQL("alter function {} set search_path = {}").format(function, sql.SQL(SUPABASE_SEARCH_PATH))
            )
        yield
        for function in functions:
            connection.execute(sql.SQL("alter function {} reset search_path").format(function))
