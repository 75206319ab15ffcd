"""Finds what would keep a generated set from running, or from ever passing, on the app."""

from collections.abc import Iterator

from blueprint.common.text import suggest
from blueprint.runtime.app import Caller, RunningApp
from blueprint.runtime.errors import CodeError, Rejection, SetupError
from blueprint.runtime.fit.inspection import objections_to
from chat_agent.build.throwaways import MigratedApp, ThrowawayDatabases
from evals.spec.models import Case, EvalSet
from evals.spec.references import set_mistakes, set_warnings
from evals.targets.seeding import apply_seed, clock_of


def misfits(eval_set: EvalSet, migrated: MigratedApp, throwaways: ThrowawayDatabases) -> list[str]:
    spec = eval_set.spec
    blueprint = migrated.running.blueprint
    # A warning that is not about the clock is about a check that can never hold.
    warnings = (warning for warning in set_warnings(spec, blueprint) if warning.path[-1] != "now")
    mistakes = [*set_mistakes(spec, blueprint.app), *warnings]
    if mistakes:
        return [
            _in_case(spec.cases[int(each.path[1])], each.message) if each.path[1:] else each.message
            for each in mistakes
        ]
    try:
        with throwaways.copy_of(migrated, clock_of(eval_set, blueprint)) as running:
            apply_seed(running, eval_set)
            running.start()
            return [_in_case(case, problem) for case in spec.cases for problem in _of_checks(case, eval_set, running)]
    except SetupError as error:
        return [f"The seed does not run. {str(error).removeprefix(f'{eval_set.file}: ')}"]


def _in_case(case: Case, problem: str) -> str:
    return f"In the case “{case.title}”: {problem}"


def _of_checks(case: Case, eval_set: EvalSet, running: RunningApp) -> Iterator[str]:
    user = case.user or running.spec.roles[case.role].user
    caller = running.as_known(Caller(case.role, user.email if user else None, case.now or eval_set.spec.now))
    for check in (placed.check for placed in case.checks):
        problem = check.sql and _query_problem(check.sql, running, caller)
        if problem:
            yield f"A `{check.kind}` check cannot run. {problem}"
        for table in check.tables:
            if table.removeprefix("public.") not in running.table_names and not _is_a_materialized_view(table, running):
                yield f"There is no table `{table}`. {suggest(table, running.table_names)}"
        for tool in check.required_tools:
            if tool not in running.spec.tools_for(case.role):
                yield f"The role `{case.role}` may not use `{tool}`, so `{check.kind}` can never hold."


def _is_a_materialized_view(name: str, running: RunningApp) -> bool:
    with running.reading() as connection, connection.guarded():
        views = connection.raw.execute("select schemaname || '.' || matviewname from pg_matviews").fetchall()
    return any(view in (name, f"public.{name}") for (view,) in views)


def _query_problem(sql: str, running: RunningApp, caller: Caller) -> str | None:
    try:
        running.read(sql, caller)
    except Rejection:
        # The row that `:me.KEY` comes from may be one that the conversation makes.
        objection = next(objections_to(running, sql, only_reads=True), None)
        if objection:
            return "It may only read rows." if objection.kind == "writes" else objection.message
    except CodeError as error:
        return running.secrets.mask_error(error.message)
    return None
