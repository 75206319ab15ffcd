"""A set's clock and seed, which give a throwaway database the state in which the first case finds it."""

from blueprint.common.problems import Problem
from blueprint.runtime.app import RunningApp
from blueprint.runtime.clock.pinned_clock import Clock
from blueprint.runtime.errors import CodeError, SetupError
from blueprint.spec.models import Blueprint
from evals.spec.models import EvalSet


def clock_of(eval_set: EvalSet, blueprint: Blueprint) -> Clock:
    return Clock.starting_at(eval_set.spec.now, blueprint.app.zone) if eval_set.spec.pins_clock else Clock()


def apply_seed(app: RunningApp, eval_set: EvalSet) -> None:
    """Raises SetupError."""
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
    line = first_line + (error.line or 1) - 1 if first_line else None
    within = f" on its line {error.line}" if error.line else ""
    return str(Problem(eval_set.file, line, f"The seed's {language} failed{within}: {error.message}"))
