"""Who a builder can stand in for."""

from blueprint.accounts.models import User
from blueprint.common.text import clean_text, is_email, shorten, suggest
from blueprint.runtime.app import Caller
from blueprint.store.models import App
from blueprint.store.user_addresses import address_for
from chat_agent.agent.refusals import BadMessage
from chat_agent.conversations.models import Channel
from chat_agent.conversations.store.conversations import Speaker

_MOST_OFFERED = 500


def people_in(app: App, role: str) -> list[str]:
    """The role's own user first, and then those who accepted an invite."""
    usual = app.latest.blueprint.app.roles[role].user
    invited = app.users.filter(role=role).values_list("email", flat=True)[:_MOST_OFFERED]
    return list(dict.fromkeys([*([usual.email] if usual else []), *invited]))


def preview_speaker(app: App, builder: User, role: str, email: str | None) -> Speaker:
    roles, email = app.latest.blueprint.app.roles, clean_text(email or "").strip()
    if role not in roles:
        raise BadMessage(f"There is no role `{shorten(clean_text(role), 100)}`. {suggest(role, roles)}")
    if email and roles[role].public:
        raise BadMessage(f"The role `{role}` is public, so nobody is signed in.")
    if email and not is_email(email):
        raise BadMessage(f"`{shorten(email, 100)}` is not an email address.")
    chosen = None if roles[role].public else email or next(iter(people_in(app, role)), None)
    caller = Caller(role, address_for(app, chosen) if chosen else None)
    return Speaker(Channel.PREVIEW, f"builder:{builder.pk}", caller, builder)
