"""Where upper packages plug in, as they start. This package never imports them."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Literal, Protocol

from blueprint.runtime.http.web_settings import CannedAnswer, CannedSearch
from blueprint.spec.folder import Files

if TYPE_CHECKING:
    from prometheus_client import Metric

    from blueprint.accounts.models import Workspace
    from blueprint.runtime.app import RunningApp
    from blueprint.spec.renames.leftovers import Passage
    from blueprint.spec.renames.names import Renaming
    from blueprint.store.models import App, Version


@dataclass(frozen=True)
class SectionChange:
    """What happened to one file of a folder section, in a builder's words."""

    name: str
    lines: list[str]
    is_loss: bool
    url: str | None = None
    replaces: str = ""
    """Identifies what it overwrites."""


class FolderSection(Protocol):
    """A subfolder of an app's folder that is kept apart from its versions."""

    name: str

    def export(self, app: "App", *, with_unfinished: bool = False) -> Files:
        """What a push takes back. `with_unfinished` gives every file instead, exactly as it is stored."""

    def changes_since(self, version: "Version") -> list[SectionChange]:
        """In full, what has been stored with a version that is landing."""

    def changes_between(self, first: "Version | None", last: "Version", most: int) -> list[SectionChange]:
        """In brief and newest first, however they were made."""

    def check(self, folder: Files) -> None:
        """Raises InvalidFiles with the problems of this section and of the blueprint."""

    def store(self, app: "App", folder: Files, *, prune: bool) -> list[str]:
        """Take this section from the whole folder, or raise InvalidFiles. Gives notes for the builder."""

    def store_changes(self, app: "App", before: Files, after: Files) -> None:
        """Store or delete only those of its files that differ between the two folders."""

    def seedings_in(self, folder: Files) -> list["Seeding"]:
        """For trying a folder that has not landed."""


@dataclass(frozen=True)
class NavigationItem:
    label: str
    url_name: str
    """Its namespace marks the item as the current one."""
    group: Literal["use", "blueprint", "manage"]


@dataclass(frozen=True)
class WorkspaceTab:
    label: str
    url_name: str
    """Its namespace marks the tab as the current one."""


@dataclass(frozen=True)
class Seeding:
    """A state to try things in: rows for a throwaway database, and the surroundings that go with them."""

    key: str
    label: str
    fill: Callable[["RunningApp"], None]
    """Raises SetupError."""
    now: datetime | None = None
    answers: tuple[CannedAnswer, ...] = ()
    searches: tuple[CannedSearch, ...] = ()
    pins_clock: bool = False
    """Whether calls will have a pinned time, even if the seed has no `now`."""


@dataclass(frozen=True)
class Requirement:
    """Something that publishing waits for."""

    key: str
    name: str
    status: str
    """`passed` if it is met. Otherwise the outcome that it shows as."""
    detail: str
    url: str
    start_url: str | None = None
    """Where a POST starts the work that could meet it."""

    @property
    def is_met(self) -> bool:
        return self.status == "passed"

    def __str__(self) -> str:
        return f"“{self.name}” (`{self.key}`): {self.detail}"


Service = Callable[[], AbstractContextManager[object]]

folder_sections: list[FolderSection] = []
navigation: list[NavigationItem] = [
    NavigationItem("Agent", "agent:index", "blueprint"),
    NavigationItem("Roles", "roles:index", "blueprint"),
    NavigationItem("Tools", "tools:index", "blueprint"),
    NavigationItem("Data", "data:index", "blueprint"),
    NavigationItem("Outbound", "outbound:index", "blueprint"),
    NavigationItem("Pages", "pages:index", "blueprint"),
    NavigationItem("Versions", "versions:index", "manage"),
    NavigationItem("Secrets", "secrets:index", "manage"),
    NavigationItem("Users", "users:index", "manage"),
    NavigationItem("Webhooks", "webhooks:index", "manage"),
]
workspace_navigation: list[WorkspaceTab] = [
    WorkspaceTab("Members", "members:index"),
    WorkspaceTab("API tokens", "tokens:index"),
    WorkspaceTab("Usage", "usage:index"),
    WorkspaceTab("Settings", "workspace:index"),
]
seedings: list[Callable[["App"], list[Seeding]]] = []
set_names: list[Callable[["Workspace"], dict[tuple[str, str], str]]] = []
"""By the slugs of an app and of its eval set, which are all that a charge keeps."""
version_landed: list[Callable[["Version"], None]] = []
"""Called in the transaction that lands it, once the rest of a pushed folder is stored."""
publishing_requirements: list[Callable[["Version"], list[Requirement]]] = []
publishing_warnings: list[Callable[["Version"], list[str]]] = []
publishing_notes: list[Callable[["Version"], list[str]]] = []
renames_published: list[Callable[["App", "Renaming"], None]] = []
"""Called in the transaction that publishes a version, with the renames since the last publication."""
rename_followers: list[Callable[[Files, "Renaming"], Files]] = []
"""Each gives the files of a folder that a rename changes, apart from `app.yaml`."""
passage_finders: list[Callable[["App", list[str]], list["Passage"]]] = []
"""Code and prose outside the blueprint, in which one of these old names may still stand."""
setting_checks: list[Callable[[], object]] = []
"""Called as each of a site's processes starts, to raise UsageError then and not at the first use."""
site_services: list[Service] = []
"""Held by `greenroom up` and `greenroom worker` for as long as they run."""
worker_services: list[Service] = []
"""Entered in order when a worker starts."""
housekeeping: list[Callable[[], None]] = []
"""Called every few seconds."""
site_restored: list[Callable[[], None]] = []
"""Called at the end of a restore, before any worker runs, to stop what was under way from being done twice."""
metrics: list[Callable[[], Iterable["Metric"]]] = []
"""Called at each scrape, in any web process, so they read the database and keep no count of their own."""
example_loaded: list[Callable[["App"], None]] = []
"""Called on the very first start, once everything is running."""
