"""Makes stored sets and runs from before a rename comparable with those from after it."""

from django.db.models import Q

from blueprint.spec.renames.leftovers import Passage
from blueprint.store.models import App, Version
from evals.results.records import RunResult
from evals.results.renames import passages_of, renamed_result, renamed_spec
from evals.store.models import SetRevision, StoredRun
from evals.store.reading import run_result


def passages_in_sets(app: App, names: list[str]) -> list[Passage]:
    holding = Q(*(Q(revision__source__contains=name) for name in names), _connector=Q.OR)
    files = app.eval_sets.filter(holding).values_list("revision__file", "revision__source")
    return [passage for file, text in files for passage in passages_of(file, text)]


def version_named_in(revision: SetRevision) -> Version:
    """The version whose names the revision uses: the latest of its time, since sets follow each rename."""
    versions = Version.objects.filter(app_id=revision.app_id).defer("files").order_by("number")
    return versions.filter(created_at__lte=revision.created_at).last() or versions[0]


def result_to_compare(run: StoredRun, other: StoredRun) -> RunResult:
    """The run's result, under the names that the other run's version has."""
    return renamed_result(run_result(run), run.eval_set, run.version.renaming_to(other.version))


def predates_a_rename(run: StoredRun) -> bool:
    """Whether today's checks call anything by another name than the run's conversations do."""
    spec = run.stored_set.spec
    return renamed_spec(spec, run.app.latest.renaming_to(run.version)).as_data() != spec.as_data()
