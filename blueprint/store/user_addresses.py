"""The spelling by which a hosted app knows each person."""

from blueprint.runtime.live.live_data import LiveApp
from blueprint.store.databases import live
from blueprint.store.models import App


def address_for(app: App, email: str) -> str:
    """What `me.email` is for whoever has this address. Raises CodeError or DatabaseUnavailable."""
    user = app.users.filter(email__iexact=email).first()
    if user:
        return user.email
    if app.published is None or email == email.lower():
        return email.lower()
    with live(app.published, LiveApp) as running:
        return running.spellings_to_use([email], are_new=True)[email]


def lower_stored_addresses(app: App, running: LiveApp) -> None:
    """Format 1 kept each address as it was typed. A conversation's later turns use the one that it stored."""
    tables = (app.users, app.entry_links, app.conversations)
    stored = {email for table in tables for email in table.order_by().values_list("email", flat=True).distinct()}
    for old, new in running.spellings_to_use(stored, are_new=False).items():
        if new != old:
            for table in tables:
                table.filter(email=old).update(email=new)
