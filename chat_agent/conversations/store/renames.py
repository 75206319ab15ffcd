"""A conversation keeps its role when the version that it talks to gives that role another name."""

from blueprint.delivery.renames import rename_in
from blueprint.spec.renames.names import Renaming
from blueprint.store.models import App, Version
from chat_agent.conversations.models import Channel


def follow_landing(version: Version) -> None:
    if version.renaming:
        previews = version.app.conversations.filter(channel=Channel.PREVIEW)
        rename_in(previews, "role", version.renaming.within("roles"))


def follow_publication(app: App, renaming: Renaming) -> None:
    rename_in(app.conversations.exclude(channel=Channel.PREVIEW), "role", renaming.within("roles"))
