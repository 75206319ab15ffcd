"""`token`, `link` and `credits`, which are run on the server's machine."""

from typing import Annotated

import typer

from blueprint.common.console import say
from blueprint.common.problems import UsageError
from blueprint.common.text import is_email, suggest
from blueprint.credits.rates import MOST_CREDITS, amount_in_words
from blueprint.services.folders import home
from blueprint.site.startup import django_site, public_address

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


def link(
    email: Email,
    operator: Annotated[bool, typer.Option("--operator", help="Make the account an operator of the site.")] = False,
    forget_password: Annotated[
        bool, typer.Option("--forget-password", help="Remove its password and end its sessions, so it can set another.")
    ] = False,
) -> None:
    """Print a one-time sign-in link, first making the account and its own workspace if new."""
    address = public_address(last_address() or f"http://127.0.0.1:{DEFAULT_PORT}")
    with django_site():
        from blueprint.accounts import access

        user = access.ensure_user(email)
        if operator:
            user.is_operator = True
            user.save(update_fields=["is_operator"])
        if forget_password:
            access.forget_password(user)
        print(address + access.issue_sign_in_path(user))


def last_address() -> str | None:
    """Where `up` last listened."""
    remembered = home() / ADDRESS_FILE
    return remembered.read_text() if remembered.exists() else None


def credits(
    workspace: Annotated[str | None, typer.Argument(help="As in its pages' address. Default: all of them.")] = None,
    monthly: Annotated[int | None, typer.Option(min=0, max=MOST_CREDITS, help="Set its monthly allowance.")] = None,
    usual: Annotated[bool, typer.Option("--usual", help="Put it back on the usual allowance.")] = False,
) -> None:
    """Show what workspaces have used of the operator's models this month, or set one's allowance."""
    if (usual or monthly is not None) and (workspace is None or (usual and monthly is not None)):
        raise UsageError("Name a workspace, and give either --monthly or --usual.")
    with django_site():
        from blueprint.accounts.models import Workspace
        from blueprint.credits import caps
        from blueprint.credits.models import Budget

        known = dict(Workspace.objects.order_by("slug").values_list("slug", "pk"))
        if workspace is not None and workspace not in known:
            raise UsageError(f"There is no workspace `{workspace}`. {suggest(workspace, known)}")
        for slug in [workspace] if workspace else known:
            if usual or monthly is not None:
                Budget.objects.update_or_create(workspace_id=known[slug], defaults={"allowance": monthly})
            month = caps.month_of(known[slug])
            is_sharing = caps.shares_allowance(known[slug])
            allowances = caps.allowance_caps(caps.budget_of(known[slug]), month, is_sharing=is_sharing)
            limit = f"of {allowances[0].credits:,}" if allowances else "with no limit"
            if is_sharing:
                shared = allowances[1]
                limit += f" (all sign-ups: {amount_in_words(shared.spent)} of {shared.credits:,})"
            say(f"{slug}: {amount_in_words(month.operators_credits)} used, {limit}")
