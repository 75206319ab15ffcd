"""Which stored sets name something that a version of the app does not have."""

from functools import lru_cache

from blueprint.common.problems import Mistake
from blueprint.store.models import Version
from evals.spec.misfit_marks import cause_of
from evals.spec.references import set_mistakes
from evals.store.models import SetRevision


def misfits_of(revision: SetRevision, version: Version) -> list[Mistake]:
    return list(set_mistakes(revision.eval_set.spec, version.blueprint.app)) if revision.case_count else []


@lru_cache(maxsize=10_000)
def why_it_cannot_run(revision_id: int, version_id: int) -> str | None:
    """Cached, since a revision and a version never change, and the list of sets asks for each row."""
    revision, version = SetRevision.objects.get(pk=revision_id), Version.objects.defer("files").get(pk=version_id)
    return next(map(cause_of, misfits_of(revision, version)), None)
