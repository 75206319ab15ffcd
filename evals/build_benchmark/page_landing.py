"""What the Build page does with a model's calls, from an empty chat to a landed version."""

import secrets

from blueprint.accounts.access import ensure_account
from blueprint.runtime.errors import Rejection
from blueprint.spec.folder import Files
from blueprint.store.models import App
from blueprint.store.versions import export_folder, land_changes
from chat_agent.agent.refusals import NotNow
from chat_agent.build.catalog import Call
from chat_agent.build.chat.drafts import record_calls, site_catalog, start_chat
from chat_agent.build.chat.landing import land


def land_on_a_new_app(files: Files, calls: list[Call]) -> Files | None:
    """The app is never published, so it gets no live database."""
    member = ensure_account("build-evals@greenroom.localhost")
    app = member.workspace.apps.create(slug=secrets.token_hex(8))
    land_changes(app, {}, files, member.user, "The start")
    try:
        chat = record_calls(start_chat(app, member.user, "An edit"), calls)
        land(chat, member.user, seen=chat.review.digest if chat.review else "", accepted=site_catalog().parts)
    except (NotNow, Rejection):
        return None
    return export_folder(App.objects.get(pk=app.pk))
