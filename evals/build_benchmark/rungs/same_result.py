"""For an edit: do the same calls give the same folder through the page as through the command?"""

import json
import os
import secrets
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from blueprint.runtime.postgres.databases import leased
from blueprint.services.folders import ServiceError
from blueprint.spec.folder import Files, read_folder, write_folder
from blueprint.spec.folder_changes import write_changes
from chat_agent.build.proof import prove
from evals.authoring.build_actions.part import CATALOG
from evals.build_benchmark.built import Built
from evals.build_benchmark.records import Blank, RungVerdict
from evals.spec.folder import SECTION


class PagePath:
    """The page's own code, in a process of its own, with a throwaway database for the site. Started on first use."""

    def __init__(self, server_url: str) -> None:
        self._server_url = server_url
        self._opened, self._lock = ExitStack(), threading.Lock()
        self._site: subprocess.Popen[str] | None = None

    def land(self, built: Built) -> Files | None:
        """The app's folder afterwards. None if the page would not land it."""
        with self._lock:
            self._site = self._site or self._start()
            files: Files | None = _ask(self._site, {"files": dict(built.start.files), "calls": built.accepted_calls})
            return files

    def close(self) -> None:
        self._opened.close()

    def _start(self) -> "subprocess.Popen[str]":
        settings = {
            "DATABASE_URL": self._opened.enter_context(leased(self._server_url)).create().conninfo,
            "BROKER_URL": "memory://",
            "GREENROOM_SIGNING_KEY": secrets.token_hex(),
            "GREENROOM_ENCRYPTION_KEY": secrets.token_hex(),
        }
        command = [sys.executable, "-P", "-m", "evals.build_benchmark.page_process"]
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        site = subprocess.Popen(command, env=os.environ | settings, start_new_session=True, **pipes)
        self._opened.enter_context(site)
        _ask(site, self._server_url)
        return site


def same_on_the_page(built: Built, page: PagePath) -> RungVerdict | Blank:
    """Raises NotBuilt."""
    _ = built.folder
    by_command, by_page = _through_the_command(built), page.land(built)
    if by_command is None and by_page is None:
        return Blank(blank="The draft cannot land.")
    if by_command is None or by_page is None:
        return RungVerdict(holds=False, wrong=[f"only the {'page' if by_command is None else 'command'} lands it"])
    differing = [name for name in {**by_command, **by_page} if by_command.get(name) != by_page.get(name)]
    return RungVerdict(holds=not differing, wrong=[f"{name} differs" for name in differing])


def _through_the_command(built: Built) -> Files | None:
    if prove(built.draft, CATALOG, built.throwaways).problems:
        return None
    with tempfile.TemporaryDirectory() as migrated:
        write_folder(Path(migrated), built.start.files)
        write_changes(Path(migrated), built.start.files, built.files)
        return read_folder(Path(migrated), (SECTION,))


def _ask(site: "subprocess.Popen[str]", question: object) -> Any:
    assert site.stdin
    assert site.stdout
    print(json.dumps(question), file=site.stdin, flush=True)
    if not (answer := site.stdout.readline()):
        raise ServiceError("The process that lands edits as the page does has stopped. Its error is above.")
    return json.loads(answer)
