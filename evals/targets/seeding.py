"""Brings a throwaway database to the state in which the first case finds it."""

import dataclasses

from blueprint.common.problems import Problem
from blueprint.runtime.app import RunningApp
from blueprint.runtime.clock.pinned_clock import Clock
from blueprint.runtime.errors import CodeError, SetupError
from blueprint.runtime.http.web_settings import WebSettings
from blueprint.runtime.postgres.databases import Database, Lease
from blueprint.runtime.schema.templates import database_for
from blueprint.spec.models import Blueprint
from evals.spec.models import EvalSet
from evals.targets.environment import RunPlan


def clock_of(eval_set: EvalSet, blueprint: Blueprint) -> Clock:
    return Clock.starting_at(eval_set.spec.now, blueprint.app.zone) if eval_set.spec.pins_clock else Clock()


def trial_database(plan: RunPlan, lease: Lease) -> Database:
    return database_for(lease, plan.environment.app_key, plan.blueprint, clock_of(plan.eval_set, plan.blueprint))


def open_app(plan: RunPlan, database: Database) -> RunningApp:
    return RunningApp(plan.blueprint, database, plan.environment.secrets, web_of(plan), plan.environment.cancelled)


def web_of(plan: RunPlan) -> WebSettings:
    spec = plan.eval_set.spec
    return dataclasses.replace(plan.environment.web, canned_answers=spec.http, canned_searches=spec.web_search)


def migrate_and_seed(app: RunningApp, eval_set: EvalSet) -> None:
    app.migrate()
    apply_seed(app, eval_set)
    app.start()


def apply_seed(app: RunningApp, eval_set: EvalSet) -> None:
    seed = eval_set.spec.seed
    try:
        if seed.rows:
            app.seed_rows(seed.rows)
    except CodeError as error:
        problem = Problem(eval_set.file, None, f"The seed's rows failed. {error}")
        raise SetupError(app.secrets.mask_text(str(problem))) from error
    for language, code, run in (("SQL", seed.sql, app.seed_sql), ("Python", seed.python, app.seed_python)):
        try:
            if code:
                run(code, eval_set.spec.now)
        except CodeError as error:
            raise SetupError(app.secrets.mask_error(_seed_problem(eval_set, language, error))) from error


def _seed_problem(eval_set: EvalSet, language: str, error: CodeError) -> str:
    first_line = eval_set.seed_lines.get(language.lower())
    line = first_line and first_line + (error.line or 1) - 1
    within = f" on its line {error.line}" if error.line else ""
    return str(Problem(eval_set.file, line, f"The seed's {language} failed{within}: {error.message}"))
