"""Accounts, and the secrets that let their owners in. Only a secret's hash is stored."""

import hashlib
import itertools
import secrets
from datetime import timedelta

from django.contrib.auth.hashers import make_password
from django.db import transaction
from django.urls import reverse
from django.utils import timezone
from django.utils.text import slugify

from blueprint.accounts.models import ApiToken, Membership, Role, SignInLink, User, Workspace

_LINK_LIFETIME = timedelta(days=1)


@transaction.atomic
def ensure_account(email: str) -> Membership:
    """The account's first membership. A new account gets a workspace of its own."""
    user, _ = User.objects.get_or_create(email=email.lower(), defaults={"password": make_password(None)})
    if membership := user.memberships.order_by("id").first():
        return membership
    base = slugify(email.partition("@")[0])[:40] or "workspace"
    slugs = itertools.chain([base], (f"{base}-{number}" for number in itertools.count(2)))
    attempts = (
        Workspace.objects.get_or_create(slug=slug, defaults={"name": user.email, "founder": user}) for slug in slugs
    )
    return user.memberships.create(
        workspace=next(workspace for workspace, is_new in attempts if is_new), role=Role.OWNER
    )


def issue_token(membership: Membership) -> str:
    token = f"gr_{secrets.token_urlsafe(32)}"
    membership.tokens.create(digest=digest_of_key(token))
    return token


def membership_of_token(token: str) -> Membership | None:
    tokens = ApiToken.objects.select_related("membership__workspace", "membership__user")
    found = tokens.filter(digest=digest_of_key(token), membership__user__is_active=True).first()
    return found.membership if found else None


def issue_sign_in_path(user: User) -> str:
    key = secrets.token_hex(24)
    SignInLink.objects.filter(expires_at__lt=timezone.now()).delete()
    SignInLink.objects.create(user=user, digest=digest_of_key(key), expires_at=timezone.now() + _LINK_LIFETIME)
    return reverse("sign_in_link", args=[key])


def use_sign_in_link(key: str) -> User | None:
    link = SignInLink.objects.filter(
        digest=digest_of_key(key), expires_at__gt=timezone.now(), user__is_active=True
    ).first()
    return link.user if link and link.delete()[0] else None


def digest_of_key(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
