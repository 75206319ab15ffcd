"""One pass over a set, on a database of its own. The command line and the worker both call this."""

import logging
from collections.abc import Callable
from contextlib import closing

from blueprint.runtime.app import RunningApp
from blueprint.runtime.errors import Cancelled, DatabaseUnavailable, SetupError
from blueprint.runtime.postgres.databases import leased
from blueprint.runtime.schema.template_building import build_in_background
from evals.results.records import Trial
from evals.runner.case import play_case
from evals.runner.scorer import Scorer
from evals.runner.side_by_side import play_side_by_side
from evals.spec.models import Case
from evals.targets.environment import RunPlan
from evals.targets.seeding import migrate_and_seed, open_app, trial_database

logger = logging.getLogger(__name__)
OUR_BUG = "Greenroom itself failed, which is a bug"

OnResult = Callable[[int, Trial], None]
"""Takes a case's position in the set and its result."""


OnNotes = Callable[[list[str]], None]
"""Takes what the migrations skipped, whether or not they then failed."""


def run_trial(plan: RunPlan, number: int, on_result: OnResult, on_notes: OnNotes) -> str | None:
    """Report each case as it ends. Gives the reason if the trial broke off; the rest are then unreported."""
    spec, environment = plan.eval_set.spec, plan.environment
    scorer = Scorer(plan.blueprint.app, number, environment.judge, shares_database=spec.database == "shared")

    def play(app: RunningApp, case: Case) -> Trial:
        return scorer.score(case, *play_case(plan, app, case))

    try:
        with (
            leased(environment.server_url, environment.cancelled) as lease,
            open_app(plan, trial_database(plan, lease)) as app,
        ):
            try:
                migrate_and_seed(app, plan.eval_set)
            finally:
                on_notes(app.migration_notes)
            if environment.app_key and app.database.migrated is None:
                build_in_background(environment.server_url, environment.app_key, plan.blueprint, spec.pins_clock)
            if spec.database == "per_case":
                results = play_side_by_side(plan, app, play)
            else:
                results = ((position, play(app, case)) for position, case in enumerate(spec.cases))
            with closing(results):
                for position, trial in results:
                    # Whatever it came to, a case that Postgres restarted under has no verdict.
                    lease.confirm()
                    on_result(position, trial)
    except Cancelled:
        pass
    except (SetupError, DatabaseUnavailable) as error:
        return str(error)
    except Exception as error:
        logger.exception("A trial of %s crashed", plan.eval_set.slug)
        return environment.secrets.mask_text(f"{OUR_BUG}: {error!r}")
    return None
