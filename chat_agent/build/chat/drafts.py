"""Starting a Build chat, and rebuilding its draft from its calls. None of it needs a request or a worker."""

import json
import threading
from collections.abc import Sequence
from functools import cache
from typing import Any

from django.conf import settings
from django.db.models import F
from django.db.models.functions import Now
from django.utils import timezone

from blueprint.accounts.models import User
from blueprint.common.problems import InvalidFiles
from blueprint.common.text import clean_text, shorten
from blueprint.runtime.errors import SetupError
from blueprint.spec.base import digest_of
from blueprint.spec.folder import natural_order
from blueprint.spec.renames.names import as_rows
from blueprint.store.app_secrets import eval_secrets
from blueprint.store.models import App
from blueprint.store.versions import export_folder
from chat_agent.agent.refusals import NotNow
from chat_agent.build.catalog import ActionCatalog, Call
from chat_agent.build.chat import extensions
from chat_agent.build.chat.catching_up import CaughtUp, catch_up
from chat_agent.build.chat.models import BuildChat, CalloutGroup, DraftReview, Handover
from chat_agent.build.draft import Draft
from chat_agent.build.parts import BLUEPRINT_PARTS
from chat_agent.build.proof import Proof, prove
from chat_agent.build.throwaways import ThrowawayDatabases


@cache
def site_catalog() -> ActionCatalog:
    return ActionCatalog([*BLUEPRINT_PARTS, *extensions.build_parts])


def throwaways_for(app: App, cancelled: threading.Event | None = None) -> ThrowawayDatabases:
    return ThrowawayDatabases(settings.TRIAL_DATABASE_URL, eval_secrets(app), cancelled or threading.Event())


def start_chat(app: App, user: User, title: str, handover: Handover | None = None) -> BuildChat:
    return app.build_chats.create(
        started_by=user,
        title=shorten(" ".join(eval_secrets(app).mask_text(clean_text(title)).split()), 120),
        handover_json=handover.model_dump_json() if handover else "",
        touched_at=timezone.now(),
    )


def require_idle(chat: BuildChat) -> None:
    if chat.is_busy:
        raise NotNow("Build is still working on the last request. Wait for it, or stop it.")
    if chat.is_closed:
        raise NotNow(f"This chat's draft was {chat.status}. Start a new chat.")


def changed_since(chat: BuildChat) -> list[str]:
    """The app's files that are no longer as the draft found them."""
    was, now = chat.start_files, _folder_now(chat)
    return sorted((name for name in was | now if was.get(name) != now.get(name)), key=natural_order)


def caught_up(chat: BuildChat, throwaways: ThrowawayDatabases) -> CaughtUp:
    """The chat's draft on the app as it is now. Raises NotNow, Cancelled or DatabaseUnavailable."""
    try:
        start = throwaways.start(_folder_now(chat))
        return catch_up(site_catalog(), start, chat.start_files, chat.calls)
    except (SetupError, InvalidFiles) as error:
        cause = throwaways.secrets.mask_error(str(error))
        raise NotNow(f"Build needs an app whose migrations run. Put this right under Data first. {cause}") from error


def record_calls(chat: BuildChat, calls: Sequence[Call] = ()) -> BuildChat:
    """Brings the draft up to date, adds any calls, and proves it. Raises NotNow, Rejection or DatabaseUnavailable."""
    chat = BuildChat.objects.select_related("app").get(pk=chat.pk)
    require_idle(chat)
    unchanged = BuildChat.objects.filter(pk=chat.pk, status="idle", revision=chat.revision)
    if not unchanged.update(revision=F("revision") + 1, touched_at=Now(), **checked_fields(chat, calls)):
        raise NotNow("The draft changed in the meantime. Look at it again.")
    return BuildChat.objects.select_related("app").get(pk=chat.pk)


def checked_fields(chat: BuildChat, more: Sequence[Call] = ()) -> dict[str, Any]:
    throwaways = throwaways_for(chat.app)
    catalog = site_catalog()
    found = caught_up(chat, throwaways)
    draft = found.draft
    for call in more:
        draft, _ = catalog.apply(draft, *call)
    proof = None if draft.is_empty else prove(draft, catalog, throwaways)
    dropped = [*chat.dropped, *map(throwaways.secrets.mask_error, found.dropped)]
    return draft_fields(draft, [*found.calls, *more], proof) | {"dropped": dropped}


def draft_fields(draft: Draft, calls: Sequence[Call], proof: Proof | None) -> dict[str, Any]:
    """With no proof there is no review, and so nothing that could land."""
    return {
        "start_json": json.dumps(dict(draft.start.files)),
        "calls_json": json.dumps([] if draft.is_empty else list(calls)),
        "review_json": _review(draft, proof).model_dump_json() if proof else "",
    }


def _review(draft: Draft, proof: Proof) -> DraftReview:
    catalog = site_catalog()
    callouts = list(catalog.callouts(draft))
    groups = [
        CalloutGroup(
            part=part.key,
            label=part.label,
            risks=[callout.text for callout in own if callout.is_risky],
            notes=[callout.text for callout in own if not callout.is_risky],
        )
        for part in catalog.parts.values()
        if (own := [callout for callout in callouts if callout.part == part.key])
    ]
    digest = digest_of([sorted(draft.start.files.items()), sorted(draft.files.items())])
    renames = as_rows(draft.renames)
    return DraftReview(files=draft.files, problems=proof.problems, callouts=groups, digest=digest, renames=renames)


def _folder_now(chat: BuildChat) -> dict[str, str]:
    # The app is read afresh, because one that was loaded earlier remembers its latest version.
    return export_folder(App.objects.get(pk=chat.app_id), with_unfinished=True)
