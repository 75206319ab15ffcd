"""`push`, `pull` and `publish`: the commands that talk to a server."""

from pathlib import Path
from typing import Annotated

import typer

from blueprint.common.console import complain, say, warn
from blueprint.common.problems import UsageError
from blueprint.common.text import plural, shorten
from blueprint.spec.folder import APP_FILE, Files, read_folder, write_folder
from evals.commands.options import Folder
from evals.commands.server import Address, Conflict, Server, Token
from evals.spec.folder import SECTION, SetsDoNotFit, parse_folder
from evals.spec.schemas import schemas_named_in

AppSlug = Annotated[str, typer.Argument(metavar="APP", help="The app's slug.")]


def push(
    folder: Folder,
    server: Address,
    token: Token,
    app: Annotated[str | None, typer.Option(metavar="SLUG", help="Default: made from the app's name.")] = None,
    prune: Annotated[bool, typer.Option("--prune", help="Delete the server's other sets, and their runs.")] = False,
) -> None:
    """Land a folder on a server as a new version. Prints the app's slug last."""
    files = read_folder(folder, (SECTION,))
    warnings = _checked_here(files)
    for warning in warnings:
        warn(warning)
    pushed = Server(server, token).call("POST", "apps", body={"files": files, "slug": app, "prune": prune})
    for note in pushed["notes"]:
        if note not in warnings:
            say(note)
    say(f"Landed version {pushed['version']}. The app's slug is:")
    say(pushed["slug"])


def _checked_here(files: Files) -> list[str]:
    """Validates the folder, and returns its warnings. The server, which knows of renames, says if its sets fit."""
    try:
        return [str(warning) for warning in parse_folder(files).warnings]
    except SetsDoNotFit:
        return []


def pull(
    app: AppSlug,
    folder: Folder,
    server: Address,
    token: Token,
    force: Annotated[bool, typer.Option("--force", help="Replace an app that is already in the folder.")] = False,
) -> None:
    """Write a server's app, with its eval sets, as a folder."""
    files = Server(server, token).call("GET", "apps", app, "folder")["files"]
    here = read_folder(folder, (SECTION,)) if (folder / APP_FILE).exists() else {}
    differing = [name for name, text in here.items() if files.get(name) != text]
    if differing and not force:
        names = shorten(", ".join(differing), 300)
        raise UsageError(f"Nothing was written: {folder} has its own {names}. --force replaces them with the server's.")
    write_folder(folder, files | schemas_named_in(files))
    for name in here.keys() - files.keys():
        Path(folder, name).unlink()
    say(f"Wrote {plural(len(files), 'file')} to {folder}")


def publish(
    app: AppSlug,
    server: Address,
    token: Token,
    override: Annotated[str, typer.Option(metavar="REASON", help="Publish though it is held.")] = "",
) -> None:
    """Publish an app's latest version. Exits 1 while a required set is not green, or some code does not fit."""
    try:
        published = Server(server, token).call("POST", "apps", app, "publish", body={"override_reason": override})
    except Conflict as conflict:
        complain(str(conflict))
        raise typer.Exit(1 if conflict.answer.get("sets") or conflict.answer.get("misfits") else 3) from None
    say(f"Version {published['published_version']} is published.")
