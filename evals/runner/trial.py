"""One pass over a set, on a database of its own. The command line and the worker both call this."""

import logging
from collections.abc import Callable

from blueprint.runtime.databases import leased
from blueprint.runtime.errors import Cancelled, DatabaseUnavailable, SetupError
from evals.results import Trial
from evals.runner.case import play_case
from evals.runner.plan import Plan
from evals.runner.setup import migrate_and_seed, open_app
from evals.scorer import Scorer

logger = logging.getLogger(__name__)

OnResult = Callable[[int, Trial], None]
"""Takes a case's position in the set and its result."""


def run_trial(plan: Plan, number: int, on_result: OnResult) -> str | None:
    """Report each case as it ends. Gives the reason if the trial broke off; the rest are then unreported."""
    scorer = Scorer(plan.blueprint.app, number)
    try:
        with leased(plan.bench.server_url) as lease, open_app(plan, lease.create()) as app:
            migrate_and_seed(app, plan.eval_set)
            for position, case in enumerate(plan.eval_set.spec.cases):
                if plan.bench.cancelled.is_set():
                    break
                on_result(position, scorer.score(case, *play_case(plan, app, case)))
    except Cancelled:
        pass
    except (SetupError, DatabaseUnavailable) as error:
        return str(error)
    except Exception as error:
        logger.exception("A trial of %s crashed", plan.eval_set.slug)
        return plan.bench.secrets.mask_text(f"Greenroom itself failed, which is a bug: {error!r}")
    return None
