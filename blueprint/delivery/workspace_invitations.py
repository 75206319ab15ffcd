"""Invitations to a workspace. Joining always takes the link, and never only the address.

A link that was mailed proves its address. One that an owner passes on by hand proves nothing, because the owner
can open it too: it never opens an account that exists, and an account made with it stays unproven.
"""

import secrets
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from blueprint.accounts import access, teams
from blueprint.accounts.models import Invitation, MemberRole, Membership, User
from blueprint.delivery.account_mail import can_mail, send_account_mail

LIFETIME = timedelta(days=7)


def invite(owner: Membership, email: str, role: MemberRole) -> str | None:
    """Invites anew, and gives the link if it has to be passed on by hand. Raises TeamChangeRefused or NotMailed."""
    workspace = owner.workspace
    key = secrets.token_hex(24)
    is_mailed = can_mail()
    if workspace.members.filter(user__email=email).exists():
        raise teams.TeamChangeRefused("They are already a member.")
    link = settings.SITE_URL + reverse("invitation", args=[key])
    # First, so that no lock waits on the mail server, and a failure leaves an earlier invitation as it was.
    if is_mailed:
        send_account_mail("invitation", email, {"owner": owner, "role": role, "link": link, "days": LIFETIME.days})
    fields = {"invited_by": owner, "role": role, "digest": access.digest_of_key(key), "was_mailed": is_mailed}
    with transaction.atomic():
        teams.lock_as_owner(owner)
        workspace.invitations.filter(expires_at__lt=timezone.now()).delete()
        workspace.invitations.update_or_create(email=email, defaults=fields | {"expires_at": timezone.now() + LIFETIME})
    return None if is_mailed else link


def find(key: str) -> Invitation | None:
    current = Invitation.objects.filter(expires_at__gt=timezone.now()).select_related("workspace", "invited_by__user")
    return current.filter(digest=access.digest_of_key(key)).first()


def lets_in(invitation: Invitation) -> bool:
    """Whether its holder may choose the account's password, rather than having to sign in."""
    user = User.objects.filter(email=invitation.email).first()
    return user is None or (invitation.was_mailed and user.is_active and not access.is_proven(user))


@transaction.atomic
def accept(invitation: Invitation, user: User) -> None:
    teams.lock(invitation.workspace)
    if not Invitation.objects.filter(pk=invitation.pk, digest=invitation.digest, email=user.email).delete()[0]:
        raise teams.TeamChangeRefused("This invitation no longer works.")
    user.memberships.get_or_create(workspace=invitation.workspace, defaults={"role": invitation.role})
    if invitation.was_mailed:
        access.mark_proven(user)


@transaction.atomic
def accept_with_password(invitation: Invitation, password: str) -> User:
    accounts = User.objects.select_for_update(no_key=True)
    user, is_new = accounts.get_or_create(email=invitation.email)
    if not is_new and not lets_in(invitation):
        raise teams.TeamChangeRefused("This address has an account by now. Sign in to accept.")
    user.set_password(password)
    user.save(update_fields=["password"])
    accept(invitation, user)
    return user
