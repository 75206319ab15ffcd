"""The app that one of the model's answers built, for the rungs to measure."""

from dataclasses import dataclass
from functools import cached_property

from blueprint.common.problems import InvalidFiles
from blueprint.common.text import shorten
from blueprint.runtime.errors import SetupError
from blueprint.spec.folder import Files
from chat_agent.build.catalog import Call
from chat_agent.build.draft import Draft, Start
from chat_agent.build.tables import Tables
from chat_agent.build.throwaways import ThrowawayDatabases
from evals.authoring.build_actions.part import CATALOG
from evals.build_benchmark.records import Arm, Attempt
from evals.spec.folder import AppFolder, parse_folder


class NotBuilt(Exception):
    """There is no app to look at. The message says why."""


@dataclass(frozen=True)
class Built:
    arm: Arm
    attempt: Attempt
    start: Start
    files: Files
    throwaways: ThrowawayDatabases

    @property
    def accepted_calls(self) -> list[Call]:
        return [(call.tool, call.args) for call in self.attempt.transcript.tool_calls if not call.rejected]

    @cached_property
    def draft(self) -> Draft:
        return CATALOG.replay(Draft.of(self.start), self.accepted_calls)

    @cached_property
    def folder(self) -> AppFolder:
        """Raises NotBuilt."""
        if self.files == self.start.files:
            raise NotBuilt("Nothing was built.")
        try:
            return parse_folder(self.files)
        except InvalidFiles as invalid:
            raise NotBuilt(f"The built folder is not valid. {shorten(str(invalid.problems[0]), 300)}") from None

    def require_valid(self) -> None:
        """Raises NotBuilt unless the answer built a valid folder."""
        _ = self.folder

    @cached_property
    def tables(self) -> Tables:
        """The built app's tables, as Postgres has them. Raises NotBuilt."""
        if self.folder.blueprint.migrations == self.start.blueprint.migrations:
            return self.start.tables
        try:
            with self.throwaways.migrated(self.folder.blueprint) as migrated:
                return migrated.tables
        except SetupError as error:
            raise NotBuilt(f"The migrations fail. {shorten(str(error), 300)}") from None

    @property
    def table_names(self) -> list[str]:
        """In the catalog arm the actions say which tables they made, so no database is needed."""
        return list(self.draft.tables if self.arm == "catalog" else self.tables)
