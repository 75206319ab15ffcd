"""Becoming an app's user, and ceasing to be one."""

from collections import Counter

from django.db import transaction
from django.db.models import Q
from django.db.models.functions import Now

from blueprint.accounts.access import digest_of_key
from blueprint.common.text import plural
from blueprint.delivery.models import AppUser, EntryLink
from blueprint.store.models import App, Version
from blueprint.store.user_addresses import address_for


def find_link(app: App, key: str) -> EntryLink | None:
    return app.entry_links.filter(Q(expires_at=None) | Q(expires_at__gt=Now()), digest=digest_of_key(key)).first()


@transaction.atomic
def use_link(link: EntryLink) -> AppUser | None:
    """Uses the link up, and gives its user. None if it was just used, or if a sign-in link's user is gone."""
    if not EntryLink.objects.filter(pk=link.pk).delete()[0]:
        return None
    if not link.role:
        return link.app.users.filter(email__iexact=link.email).first()
    link.app.entry_links.filter(email__iexact=link.email).exclude(role="").delete()
    email = address_for(link.app, link.email)
    user, _ = link.app.users.update_or_create(email__iexact=email, defaults={"email": email, "role": link.role})
    return user


def stranded_by(version: Version) -> list[str]:
    """Warnings of the users who would be locked out if this version were published."""
    renaming, roles = version.renaming_from_published, version.blueprint.app.roles
    warnings = []
    for role, count in Counter(version.app.users.values_list("role", flat=True)).items():
        if renaming.name("roles", role) not in roles:
            cause = f"`{role}` is another role in {version}" if role in roles else f"{version} has no role `{role}`"
            warnings.append(f"{cause}, so {plural(count, 'user')} in it will be locked out until invited again.")
    return warnings


@transaction.atomic
def remove_person(app: App, email: str) -> None:
    """Signs them out, and withdraws every link that would let them back in."""
    app.users.filter(email__iexact=email).delete()
    app.entry_links.filter(email__iexact=email).delete()


def drop_expired_links() -> None:
    EntryLink.objects.filter(expires_at__lt=Now()).delete()
