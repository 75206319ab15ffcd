"""Landing a draft as a new version, or discarding it."""

from collections.abc import Collection

from django.db import transaction

from blueprint.accounts.models import User
from blueprint.common.problems import InvalidFiles
from blueprint.spec.renames.names import from_rows
from blueprint.store.models import Version
from blueprint.store.versions import land_changes
from chat_agent.agent.refusals import NotNow
from chat_agent.build.chat import extensions
from chat_agent.build.chat.drafts import changed_since, require_idle
from chat_agent.build.chat.models import BuildChat, DraftReview


@transaction.atomic
def land(chat: BuildChat, user: User, *, seen: str, accepted: Collection[str] = ()) -> Version:
    """`seen` is the digest of the review that was shown, and `accepted` the parts whose risks were. Raises NotNow."""
    chat.app.lock()
    chat = locked(chat)
    if chat.landed_as and chat.review and chat.review.digest == seen:
        return chat.landed_as
    review = sound_review(chat, seen)
    waiting = [group.label for group in review.risky if group.part not in accepted]
    if waiting:
        raise NotNow(f"Read the warnings about {' and '.join(waiting)}, and tick to accept them.")
    try:
        renames = from_rows(review.renames)
        chat.landed_as = land_changes(chat.app, chat.start_files, review.files, user, f"Build: {chat.title}", renames)
    except InvalidFiles as invalid:
        raise NotNow(str(invalid)) from invalid
    _close(chat, "landed")
    return chat.landed_as


@transaction.atomic
def discard(chat: BuildChat) -> None:
    """A turn that is being played stops at its next heartbeat. Raises NotNow."""
    chat = locked(chat)
    if chat.landed_as:
        raise NotNow(f"This draft has already landed as {chat.landed_as}. To undo it, restore an earlier version.")
    _close(chat, "discarded")


def sound_review(chat: BuildChat, seen: str) -> DraftReview:
    """The draft, if it is the one that was shown, is up to date, and has no problems. Raises NotNow."""
    require_idle(chat)
    if chat.review is None:
        raise NotNow("The draft has not been checked yet." if chat.calls else "The draft changes nothing.")
    if chat.review.digest != seen:
        raise NotNow("The draft has changed since you saw it. Look at it again.")
    if changed_since(chat):
        raise NotNow("The app has changed since this draft began. Bring the draft up to date first.")
    if chat.review.problems:
        raise NotNow("The draft has problems that keep it from landing. Ask Build to put them right.")
    return chat.review


def locked(chat: BuildChat) -> BuildChat:
    return BuildChat.objects.select_for_update(no_key=True).get(pk=chat.pk)


def _close(chat: BuildChat, status: str) -> None:
    chat.status = status
    chat.save(update_fields=["status", "landed_as"])
    for listener in extensions.build_closed:
        listener(chat)
