"""Accounts, and the secrets that let their owners in. Only a secret's hash is stored."""

import hashlib
import secrets
from datetime import timedelta

from allauth.account.models import EmailAddress
from django.contrib.auth.hashers import make_password
from django.db import connection, transaction
from django.urls import reverse
from django.utils import timezone

from blueprint.accounts.models import ApiToken, MemberRole, Membership, SignInLink, User
from blueprint.accounts.teams import add_workspace

_LINK_LIFETIME = timedelta(days=1)
_LAST_USE_PRECISION = timedelta(minutes=1)


@transaction.atomic
def ensure_account(email: str) -> Membership:
    """The account as the owner of its own workspace, making either if need be. The operator vouches for the address."""
    user = _reclaimed_account(email)
    own = user.memberships.filter(role=MemberRole.OWNER, workspace__founder=user).order_by("id").first()
    handle = user.email.partition("@")[0]
    return own or add_workspace(user, f"{handle[:64].capitalize()}’s workspace", slug_from=handle)


@transaction.atomic
def ensure_user(email: str) -> User:
    """Like `ensure_account`, but someone who is already in a workspace is not given another."""
    user = _reclaimed_account(email)
    return user if user.memberships.exists() else ensure_account(email).user


def _reclaimed_account(email: str) -> User:
    accounts = User.objects.select_for_update(no_key=True)
    user, _ = accounts.get_or_create(email=email.lower(), defaults={"password": make_password(None)})
    reclaim(user)
    return user


def is_proven(user: User) -> bool:
    """Whether the account is known to be held by whoever has its address."""
    return bool(EmailAddress.objects.filter(user=user, verified=True).exists())


def mark_proven(user: User) -> None:
    EmailAddress.objects.update_or_create(user=user, email=user.email, defaults={"verified": True, "primary": True})


def reclaim(user: User) -> None:
    """Takes an unproven account back from whoever made it, who may not hold its address."""
    if not is_proven(user):
        forget_password(user)
        mark_proven(user)


def forget_password(user: User) -> None:
    """Removes the password, which also ends the account's sessions."""
    user.set_unusable_password()
    user.save(update_fields=["password"])


def issue_token(membership: Membership, name: str = "Command line") -> str:
    token = f"gr_{secrets.token_urlsafe(32)}"
    membership.tokens.create(name=name, start=token[:9], digest=digest_of_key(token))
    return token


def membership_of_token(token: str) -> Membership | None:
    tokens = ApiToken.objects.select_related("membership__workspace", "membership__user")
    found = tokens.filter(digest=digest_of_key(token), membership__user__is_active=True).first()
    if found is None:
        return None
    if not found.last_used_at or found.last_used_at < timezone.now() - _LAST_USE_PRECISION:
        ApiToken.objects.filter(pk=found.pk).update(last_used_at=timezone.now())
    return found.membership


def issue_sign_in_path(user: User) -> str:
    key = secrets.token_hex(24)
    SignInLink.objects.filter(expires_at__lt=timezone.now()).delete()
    SignInLink.objects.create(user=user, digest=digest_of_key(key), expires_at=timezone.now() + _LINK_LIFETIME)
    return reverse("sign_in_link", args=[key])


def use_sign_in_link(key: str) -> User | None:
    usable = SignInLink.objects.filter(expires_at__gt=timezone.now(), user__is_active=True)
    link = usable.filter(digest=digest_of_key(key)).first()
    return link.user if link and link.delete()[0] else None


def drop_ended_throttles() -> None:
    """Django leaves expired entries until the table is full, and then drops live ones with them."""
    with connection.cursor() as cursor:
        cursor.execute("delete from accounts_throttle where expires < now()")


def digest_of_key(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
