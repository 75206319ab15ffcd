"""Sets as the site keeps them: well formed, but perhaps with no cases yet, or no longer fitting the blueprint."""

from pathlib import PurePosixPath

from blueprint.spec.folder import Files
from evals.spec.folder import SECTION, seed_lines_of
from evals.spec.models import EvalSet
from evals.spec.set_file import SetFile


def sets_in(folder: Files) -> dict[str, EvalSet]:
    """Raises InvalidFiles."""
    found = (SetFile(file, text) for file, text in folder.items() if file.startswith(f"{SECTION}/"))
    sets = (
        EvalSet(PurePosixPath(each.file).stem, each.spec, each.file, seed_lines_of(each.document)) for each in found
    )
    return {eval_set.slug: eval_set for eval_set in sets}
