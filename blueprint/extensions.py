"""Where upper packages plug in, as they start. This package never imports them."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from blueprint.spec.folder import Files

if TYPE_CHECKING:
    from blueprint.models import App


class FolderSection(Protocol):
    """A subfolder of an app's folder that is kept apart from its versions."""

    name: str

    def export(self, app: "App") -> Files: ...

    def store(self, app: "App", folder: Files, *, prune: bool) -> list[str]:
        """Take this section from the whole folder, or raise InvalidFiles. Gives notes for the builder."""


@dataclass(frozen=True)
class NavigationItem:
    label: str
    url_name: str
    """Its namespace marks the item as the current one."""


Service = Callable[[], AbstractContextManager[object]]

folder_sections: list[FolderSection] = []
blueprint_navigation: list[NavigationItem] = [NavigationItem("Overview", "overview")]
site_services: list[Service] = []
"""Held by `greenroom up` for as long as it runs."""
worker_services: list[Service] = []
"""Entered in order when a worker starts."""
housekeeping: list[Callable[[], None]] = []
"""Called every few seconds."""
example_loaded: list[Callable[["App"], None]] = []
"""Called on the very first start, once everything is running."""
