"""What `up` makes and prints: the owner's account, the example app, and a sign-in link."""

import os

from django.db import connection

from blueprint.accounts import access
from blueprint.accounts.models import User
from blueprint.common.console import say
from blueprint.store import extensions
from blueprint.store.example_app import create_example
from blueprint.store.models import App

DEFAULT_OWNER = "owner@greenroom.localhost"


def prepare_owner() -> tuple[User, App | None]:
    """The owner, and the example app if this is the first start."""
    owner = User.objects.filter(is_operator=True).first()
    if owner:
        return owner, None
    member = access.ensure_account(os.environ.get("GREENROOM_OWNER") or DEFAULT_OWNER)
    User.objects.filter(pk=member.user.pk).update(is_operator=True)
    if member.workspace.apps.exists():
        return member.user, None
    return member.user, create_example(member).app


def print_welcome(address: str, owner: User) -> None:
    say()
    say(("Greenroom is running.", "bold"), f" Sign in as {owner.email} with this link, which works once:")
    say()
    say("  ", (address + access.issue_sign_in_path(owner), "underline"))
    say()


def show_example(app: App) -> None:
    try:
        for show in extensions.example_loaded:
            show(app)
    finally:
        connection.close()
