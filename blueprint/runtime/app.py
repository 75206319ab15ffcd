"""A running app: a blueprint on a database, whose tools can be called."""

import dataclasses
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Self

from blueprint.common.text import suggest
from blueprint.runtime import limits
from blueprint.runtime.changes.capture import CapturedTable, ChangeCapture, RowEvent
from blueprint.runtime.changes.net_effect import net_changes
from blueprint.runtime.changes.vocabulary import Vocabulary, read_vocabulary, with_written_values
from blueprint.runtime.errors import CodeError, Fault, Rejection, SetupError
from blueprint.runtime.http.web_settings import CannedAnswer, WebRequest, WebSettings
from blueprint.runtime.postgres.clock_comparisons import ignore_added_fraction
from blueprint.runtime.postgres.connection import AppConnection, Row
from blueprint.runtime.postgres.databases import Database
from blueprint.runtime.postgres.watchdog import Watchdog
from blueprint.runtime.row_security.closed_tables import ClosedUse, closed_uses
from blueprint.runtime.row_security.enforcing import RowSecurity
from blueprint.runtime.row_security.notes import NO_UID, PolicyNote
from blueprint.runtime.row_security.policies import USES_UID
from blueprint.runtime.row_security.revokes import Revoke, read_revokes
from blueprint.runtime.schema.migrator import Migrator
from blueprint.runtime.schema.numbering import follow_seeded_ids
from blueprint.runtime.schema.reach import Reach
from blueprint.runtime.schema.scripts import run_script
from blueprint.runtime.schema.sequences import Position, read_positions, set_positions
from blueprint.runtime.schema.supabase import SEARCH_PATH, secure_as_supabase_does
from blueprint.runtime.secrets import Secrets
from blueprint.runtime.seeds.seed_rows import SeedRows, insert_rows
from blueprint.runtime.tools.addresses import spellings_to_use
from blueprint.runtime.tools.arguments import bind_arguments, parse_arguments
from blueprint.runtime.tools.call import Call, statements_of
from blueprint.runtime.tools.outbound import OutboundCall
from blueprint.runtime.tools.sign_in import CallerClaims
from blueprint.runtime.values import bounded_json_value, to_json_value
from blueprint.spec.folder import APP_FILE
from blueprint.spec.models import Blueprint, Tool


@dataclass(frozen=True)
class Caller:
    role: str
    email: str | None
    pinned_now: datetime | None = None


@dataclass
class ToolOutcome:
    """What a call did. If it has an `error`, it wrote nothing and has no outbound calls."""

    args: dict[str, Any] = field(default_factory=dict)
    defaults: dict[str, Any] = field(default_factory=dict)
    result: Any = None
    error: CodeError | None = None
    outbound: list[OutboundCall] = field(default_factory=list)
    requests: list[WebRequest] = field(default_factory=list)
    events: list[RowEvent] = field(default_factory=list)
    hooks_fired: list[str] = field(default_factory=list)
    tables_read: list[str] = field(default_factory=list)
    me: dict[str, Any] = field(default_factory=dict)
    policy_notes: list[PolicyNote] = field(default_factory=list)
    tables_needing_uid: list[str] = field(default_factory=list)


class RunningApp:
    def __init__(
        self, blueprint: Blueprint, database: Database, secrets: Secrets, web: WebSettings, cancelled: threading.Event
    ) -> None:
        self.blueprint = blueprint
        self.spec = blueprint.app
        self.database = database
        self.secrets = secrets
        self.has_written = False
        self._web = web
        self._vocabulary: Vocabulary | None = None
        self._watchdog = Watchdog(cancelled)
        search_path = SEARCH_PATH if blueprint.supabase else None
        self._connection = AppConnection(database, self.spec.timezone, self._watchdog, search_path)
        self._migrator = Migrator(self._connection, blueprint)
        self._sign_in = CallerClaims(self._connection, is_supabase=bool(blueprint.supabase))
        self._row_security = RowSecurity(self._connection)
        self._capture = ChangeCapture(self._connection)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._watchdog.close()
        self._connection.close()

    def now(self, pinned: datetime | None) -> datetime:
        if pinned is None:
            return datetime.now(self.spec.zone)
        return pinned.astimezone(self.spec.zone) if pinned.tzinfo else pinned.replace(tzinfo=self.spec.zone)

    def migrate(self) -> None:
        self._migrator.apply_all()

    @property
    def migration_notes(self) -> list[str]:
        """What was skipped or stood in for, as far as the migrations got."""
        return self._migrator.notes

    def seed_rows(self, rows: SeedRows) -> None:
        with self._connection.limited(limits.SETUP_SECONDS), self._connection.transaction():
            insert_rows(self._connection, rows)

    def seed_sql(self, script: str, pinned_now: datetime | None) -> None:
        with self._connection.limited(limits.SETUP_SECONDS), self._connection.transaction():
            follow_seeded_ids(self._connection, script)
            run_script(self._connection, script, {"now": self._set_time(pinned_now, is_seed=True)})

    def seed_python(self, body: str, pinned_now: datetime | None) -> None:
        """Any outbound calls that it makes belong to no case, and are dropped."""
        with self._connection.limited(limits.SETUP_SECONDS), self._connection.transaction():
            follow_seeded_ids(self._connection, body)
            self._new_call(pinned_now, capture=None, is_seed=True).run_python(body, {})

    def start(self) -> None:
        """From here on, policies apply, changes are captured and hooks fire."""
        try:
            with self._connection.limited(limits.SETUP_SECONDS):
                if self.blueprint.supabase:
                    secure_as_supabase_does(self._connection, self.blueprint.migrations)
                self._row_security.install()
        except CodeError as error:
            raise SetupError(f"Could not apply the app's row-level security: {error.message}") from error
        try:
            with self._connection.limited(limits.SETUP_SECONDS):
                self._capture.install()
        except CodeError as error:
            raise SetupError(f"Could not watch the app's tables: {error.message}") from error
        for name, hook in self.spec.hooks.items():
            if hook.table.removeprefix("public.") not in self.table_names:
                missing = f"The hook `{name}` is on the table `{hook.table}`, which the migrations do not make."
                raise SetupError(f"{APP_FILE}: {missing} {suggest(hook.table, self.table_names)}")

    @property
    def table_names(self) -> list[str]:
        return sorted({table.name for table in self._capture.tables.values()})

    def resume(self, vocabulary: Vocabulary | None = None) -> None:
        """In place of `start`, on a database that was already started. A fresh copy has its original's `vocabulary`."""
        self._capture.tables = self._capture.read_tables()
        self._row_security.prepare()
        self._vocabulary = vocabulary

    def spellings_to_use(self, emails: Collection[str], *, are_new: bool) -> dict[str, str]:
        """What `me.email` is for each. Rows are read only if one has capitals. Raises CodeError."""
        if all(email == email.lower() for email in emails):
            return {email: email for email in emails}
        with self._connection.limited(limits.SETUP_SECONDS), self._connection.transaction(read_only=True, keep=False):
            return spellings_to_use(self._connection, self.blueprint, emails, are_new=are_new)

    def as_known(self, caller: Caller) -> Caller:
        """With their address in the spelling to use. Raises CodeError."""
        if caller.email is None:
            return caller
        return dataclasses.replace(caller, email=self.spellings_to_use([caller.email], are_new=False)[caller.email])

    def call_tool(self, name: str, sent_args: object, caller: Caller) -> ToolOutcome:
        """Run a tool as one transaction. Its outbound calls are returned, never sent."""
        outcome = self._attempt(name, sent_args, caller, self._web, self._connection.transaction)
        if self._vocabulary is not None and outcome.events:
            self._vocabulary = with_written_values(self._vocabulary, net_changes(outcome.events))
        return outcome

    def vocabulary(self) -> Vocabulary:
        """Read on first use, and then kept up with what tools write. Raises CodeError."""
        if self._vocabulary is None:
            with self.reading() as connection:
                self._vocabulary = read_vocabulary(connection, self.tables)
        return self._vocabulary

    def rehearse(
        self,
        calls: Sequence[tuple[str, object]],
        caller: Caller,
        answers: Sequence[CannedAnswer],
        *,
        start: Sequence[Position] = (),
    ) -> list[ToolOutcome]:
        """What the calls would do, up to the first fault. Nothing is kept, and no web request is made.

        Sequences begin at `start`, where that names them.
        """
        web = dataclasses.replace(self._web, offline=True, heard=tuple(answers))
        positions, tables, had_written = self.sequence_positions(), self._capture.tables, self.has_written
        outcomes: list[ToolOutcome] = []
        try:
            with suppress(Fault), self._connection.transaction(keep=False):
                set_positions(self._connection, start)
                for name, args in calls:
                    outcomes.append(self._attempt(name, args, caller, web, self._connection.savepoint))
                    if isinstance(outcomes[-1].error, Fault):
                        raise outcomes[-1].error
                    # Ending a call made deferred constraints immediate, and here no commit resets that.
                    self._connection.command("set constraints all deferred")
        finally:
            self._capture.tables, self.has_written = tables, had_written
            self._row_security.forget()
        set_positions(self._connection, positions)
        return outcomes

    def revokes(self) -> list[Revoke]:
        return read_revokes(self._connection)

    def closed_uses(self) -> list[ClosedUse]:
        rules = self._row_security.rules()
        return closed_uses(self.spec, rules.policies) if rules else []

    def sequence_positions(self) -> list[Position]:
        with self._connection.transaction(read_only=True, keep=False):
            return read_positions(self._connection)

    def copy_database(self) -> Database:
        """A second database, as this one is now."""
        self.disconnect()
        return self.database.lease.create(template=self.database)

    def disconnect(self) -> None:
        """Until it is next used. Trials that each held one connection and waited for a second could deadlock."""
        self._connection.close()

    def _attempt(
        self,
        name: str,
        sent_args: object,
        caller: Caller,
        web: WebSettings,
        atomic: Callable[[], AbstractContextManager[None]],
    ) -> ToolOutcome:
        call = dataclasses.replace(self._new_call(caller.pinned_now, self._capture), web_settings=web)
        outcome = ToolOutcome(requests=call.requests)
        try:
            outcome.args = parse_arguments(sent_args)
            tool = self._tool(name, caller.role)
            values = bind_arguments(tool.parameters, outcome.args)
            outcome.defaults = {key: value for key, value in values.items() if outcome.args.get(key) is None}
            with self._connection.limited(limits.TOOL_SECONDS), atomic():
                result, tables = self._run(call, tool, values, caller)
                done = dataclasses.replace(
                    outcome,
                    result=result,
                    outbound=call.outbound,
                    events=call.events,
                    hooks_fired=list(dict.fromkeys(call.hooks_fired)),
                    tables_read=call.tables_read(),
                )
                self._before_commit(self._with_caller(done, call))
        except CodeError as error:
            # Its causes can hold all that Postgres or the sandbox sent, and an outcome is kept.
            outcome.error, error.__cause__, error.__context__ = error.with_traceback(None), None, None
            return self._with_caller(outcome, call)
        self._capture.tables = tables
        return done

    def _with_caller(self, outcome: ToolOutcome, call: Call) -> ToolOutcome:
        limits_of_caller = call.limits_of_caller
        outcome.me = call.me
        outcome.policy_notes = limits_of_caller.notes if limits_of_caller else []
        outcome.tables_needing_uid = limits_of_caller.tables_needing_uid if limits_of_caller else []
        if self.blueprint.supabase and (call.may_meet_null_uid or outcome.tables_needing_uid):
            outcome.policy_notes.append(NO_UID)
        return outcome

    def _before_commit(self, outcome: ToolOutcome) -> None:
        """The last thing in a call's transaction. `outcome` is the call's if it commits."""

    @contextmanager
    def reading(self) -> Iterator[AppConnection]:
        """A read-only transaction with a tool's time limit. Raises CodeError."""
        with self._connection.limited(limits.TOOL_SECONDS), self._connection.transaction(read_only=True, keep=False):
            yield self._connection

    @property
    def tables(self) -> list[CapturedTable]:
        return list(self._capture.tables.values())

    def read(self, sql: str, caller: Caller) -> list[Row]:
        """The rows of one read-only query, as JSON values. It sees every row. Raises CodeError."""
        call = self._new_query(sql, caller)
        with self.reading():
            ignore_added_fraction(self._connection, statements_of(sql)[0])
            if ":me." in sql or (self.blueprint.supabase and caller.role in self.spec.roles):
                self._identify(call, caller)
            else:
                self._sign_in.by_email(caller.email, caller.role)
            rows: list[Row] = to_json_value(call.run_sql(sql, {}))
        return [self.database.clock.fraction.removed(row) for row in rows]

    def read_for_page(self, sql: str, caller: Caller, *, as_owner: bool) -> tuple[list[Row], list[PolicyNote]]:
        """As `read`, but with the rights that a tool would have."""
        call = self._new_query(sql, caller)
        with self.reading():
            if ":me." in sql or self.blueprint.supabase or self._row_security.rules():
                self._identify(call, caller)
            else:
                self._sign_in.by_email(caller.email, caller.role)
            if not as_owner:
                self._limit_to_caller(call)
            rows = to_json_value(call.run_sql(sql, {}), keep_zeros=True)
        return rows, call.limits_of_caller.notes if call.limits_of_caller else []

    def _new_query(self, sql: str, caller: Caller) -> Call:
        if len(statements_of(sql)) != 1:
            raise Fault("A query is one statement.")
        return self._new_call(caller.pinned_now, capture=None)

    def _tool(self, name: str, role: str) -> Tool:
        allowed = self.spec.tools_for(role)
        if name not in self.spec.tools:
            raise Rejection("unknown_action", f"There is no tool `{name}`. {suggest(name, allowed)}")
        if name not in allowed:
            raise Rejection("unauthorized_path", f"The role `{role}` may not use `{name}`.")
        return allowed[name]

    def _run(
        self, call: Call, tool: Tool, values: dict[str, Any], caller: Caller
    ) -> tuple[Any, dict[int, CapturedTable]]:
        """The result, and the app's tables as they will be if the call commits."""
        self._identify(call, caller)
        if not tool.as_owner:
            self._limit_to_caller(call)
        if self.blueprint.supabase and caller.email and not self._sign_in.has_uid:
            code = Reach(self._connection, ()).code_behind(tool.python or tool.sql or "", writes=True)
            call.may_meet_null_uid = bool(USES_UID.search(code))
        returned = call.run_python(tool.python, values) if tool.python else call.run_sql(tool.sql or "", values)
        result, tables = bounded_json_value(returned, "The tool's result"), self._capture.tables
        if call.limits_of_caller:
            call.limits_of_caller.fire_deferred_triggers()
        wrote, tables_may_differ = self._capture.settle()
        if wrote:
            self.has_written = True
            self.database.clock.advance()
            call.fire_hooks()
            call.events += self._capture.follow_sequences(call.queries, wrote_rows=bool(call.events))
        if tables_may_differ:
            events, tables = self._capture.follow_tables()
            call.events += events
            if self._row_security.follow_schema():
                self._capture.remember_schema()
            call.fire_hooks()
        return result, tables

    def _identify(self, call: Call, caller: Caller) -> None:
        """The profile is read for every call, because an earlier one may have made or changed its row."""
        call.me = {"email": caller.email, "role": caller.role} if caller.email else {"role": caller.role}
        self._sign_in.by_email(caller.email, caller.role)
        profile = self.spec.roles[caller.role].profile
        if profile is None:
            return
        try:
            rows = call.run_sql(profile, {})
        except Rejection:
            return
        except CodeError as error:
            if error.accident:
                raise
            raise Fault(f"The profile of the role `{caller.role}` failed: {error.message}") from error
        if len(rows) > 1:
            raise Fault(f"The profile of the role `{caller.role}` found {len(rows)} rows, not one.")
        call.me = {**rows[0], **call.me} if rows else call.me
        self._sign_in.by_profile(call.me)

    def _limit_to_caller(self, call: Call) -> None:
        call.limits_of_caller = self._row_security.limits_for(self._sign_in.audience, has_uid=self._sign_in.has_uid)

    def _new_call(self, pinned_now: datetime | None, capture: ChangeCapture | None, *, is_seed: bool = False) -> Call:
        now = self._set_time(pinned_now, is_seed=is_seed)
        return Call(self.spec, self._connection, self._watchdog, self.secrets, self._web, now, capture)

    def _set_time(self, pinned_now: datetime | None, *, is_seed: bool) -> datetime:
        return self._connection.set_time(self.now(pinned_now), is_pinned=pinned_now is not None, is_seed=is_seed)
