"""`token` and `link`, which are run on the server's machine."""

from typing import Annotated

import typer

from blueprint.services.folders import home
from blueprint.site.startup import django_site
from blueprint.spec.problems import UsageError
from blueprint.spec.text import is_email

DEFAULT_PORT = 8000
ADDRESS_FILE = "address"


def _email(text: str) -> str:
    if not is_email(text):
        raise UsageError(f"`{text}` is not an email address.")
    return text


Email = Annotated[str, typer.Argument(metavar="EMAIL", callback=_email)]


def token(email: Email) -> None:
    """Print an API token, first making the account and its own workspace if new."""
    with django_site():
        from blueprint.accounts import access

        print(access.issue_token(access.ensure_account(email)))


def link(email: Email) -> None:
    """Print a one-time sign-in link, first making the account and its own workspace if new."""
    with django_site():
        from blueprint.accounts import access

        remembered = home() / ADDRESS_FILE
        address = remembered.read_text() if remembered.exists() else f"http://127.0.0.1:{DEFAULT_PORT}"
        print(address + access.issue_sign_in_path(access.ensure_account(email).user))
