"""For an edit: do the same calls give the same folder through the page as through the command?

The command writes the draft that the model left. The page keeps only the calls, and rebuilds the draft from them.
"""

import tempfile
from pathlib import Path

from blueprint.spec.folder import Files, read_folder, write_changes, write_folder
from chat_agent.build.chat.catching_up import catch_up
from chat_agent.build.proof import prove
from evals.authoring.build_actions.part import CATALOG
from evals.build_benchmark.built import Built
from evals.build_benchmark.records import Blank, RungVerdict
from evals.spec.folder import SECTION


def same_on_the_page(built: Built) -> RungVerdict | Blank:
    """Raises NotBuilt."""
    built.require_valid()
    if prove(built.draft, CATALOG, built.throwaways).problems:
        return Blank(blank="The draft cannot land.")
    by_command = _through_the_command(built)
    by_page = catch_up(CATALOG, built.start, built.start.files, built.accepted_calls).draft.files
    differing = [name for name in {**by_command, **by_page} if by_command.get(name) != by_page.get(name)]
    return RungVerdict(holds=not differing, wrong=[f"{name} differs" for name in differing])


def _through_the_command(built: Built) -> Files:
    with tempfile.TemporaryDirectory() as scratch:
        write_folder(Path(scratch), built.start.files)
        write_changes(Path(scratch), built.start.files, built.files)
        return read_folder(Path(scratch), (SECTION,))
