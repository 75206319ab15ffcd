"""`push`, `pull` and `publish`: the commands that talk to a server."""

from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

import requests
import typer

from blueprint.services.folders import ServiceError
from blueprint.site.console import complain, say, warn
from blueprint.spec.folder import APP_FILE, read_folder, write_folder
from blueprint.spec.problems import UsageError
from blueprint.spec.text import plural, shorten
from evals.commands.options import Folder
from evals.spec.folder import SECTION, parse_folder
from evals.spec.schemas import schemas_named_in

Server = Annotated[str, typer.Option(metavar="URL", envvar="GREENROOM_SERVER", help="The server's address.")]
Token = Annotated[str, typer.Option(envvar="GREENROOM_TOKEN", help="From `greenroom token EMAIL`.")]
AppSlug = Annotated[str, typer.Argument(metavar="APP", help="The app's slug.")]


class Conflict(UsageError):
    """The server understood, and said no."""

    def __init__(self, answer: dict[str, Any]) -> None:
        super().__init__(answer.get("detail"))
        self.answer = answer


def push(
    folder: Folder,
    server: Server,
    token: Token,
    app: Annotated[str | None, typer.Option(metavar="SLUG", help="Default: made from the app's name.")] = None,
    prune: Annotated[bool, typer.Option("--prune", help="Delete the server's other sets, and their runs.")] = False,
) -> None:
    """Land a folder on a server as a new version. Prints the app's slug last."""
    files = read_folder(folder, (SECTION,))
    for warning in parse_folder(files).warnings:
        warn(str(warning))
    pushed = call_server(server, token, "POST", "/apps", {"files": files, "slug": app, "prune": prune})
    for note in pushed["notes"]:
        say(note)
    say(f"Landed version {pushed['version']}. The app's slug is:")
    say(pushed["slug"])


def pull(
    app: AppSlug,
    folder: Folder,
    server: Server,
    token: Token,
    force: Annotated[bool, typer.Option("--force", help="Replace an app that is already in the folder.")] = False,
) -> None:
    """Write a server's app, with its eval sets, as a folder."""
    files = call_server(server, token, "GET", f"/apps/{quote(app, safe='')}/folder")["files"]
    here = read_folder(folder, (SECTION,)) if (folder / APP_FILE).exists() else {}
    if (differing := [name for name, text in here.items() if files.get(name) != text]) and not force:
        names = shorten(", ".join(differing), 300)
        raise UsageError(f"Nothing was written: {folder} has its own {names}. --force replaces them with the server's.")
    write_folder(folder, files | schemas_named_in(files))
    for name in here.keys() - files.keys():
        Path(folder, name).unlink()
    say(f"Wrote {plural(len(files), 'file')} to {folder}")


def publish(
    app: AppSlug,
    server: Server,
    token: Token,
    override: Annotated[str, typer.Option(metavar="REASON", help="Publish though a required set is not green.")] = "",
) -> None:
    """Publish an app's latest version. Exits 1 while a required set is not green."""
    try:
        published = call_server(
            server, token, "POST", f"/apps/{quote(app, safe='')}/publish", {"override_reason": override}
        )
    except Conflict as conflict:
        complain(str(conflict))
        raise typer.Exit(1 if conflict.answer.get("sets") else 3) from None
    say(f"Version {published['published_version']} is published.")


def call_server(server: str, token: str, method: str, route: str, body: object = None) -> Any:
    if not server.startswith(("http://", "https://")):
        raise UsageError(f"The server's address `{server}` must start with http:// or https://.")
    if not (token.strip().isascii() and token.strip().isprintable()):
        raise UsageError("That is not a token. Make one with `greenroom token EMAIL`.")
    url = f"{server.rstrip('/').removesuffix('/api/v1')}/api/v1{route}"
    try:
        response = requests.request(
            method, url, json=body, headers={"Authorization": f"Bearer {token.strip()}"}, timeout=120
        )
    except requests.RequestException as error:
        raise ServiceError(
            f"Could not reach {server} ({type(error).__name__}). Is `greenroom up` running there?"
        ) from None
    try:
        answer = response.json()
    except ValueError:
        raise ServiceError(f"{server} answered HTTP {response.status_code}, and not as Greenroom does.") from None
    if response.status_code == 401:
        raise UsageError("The server does not know this token. Make one there with `greenroom token EMAIL`.")
    if response.status_code == 409:
        raise Conflict(answer)
    if not response.ok:
        raise UsageError(f"{route}: {answer.get('detail', response.reason)}")
    return answer
