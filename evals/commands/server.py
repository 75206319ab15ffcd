"""A Greenroom server's API, as the command line calls it."""

from dataclasses import dataclass, field
from typing import Annotated, Any
from urllib.parse import quote

import requests
import typer

from blueprint.common.problems import UsageError
from blueprint.services.folders import ServiceError

Address = Annotated[str, typer.Option(metavar="URL", envvar="GREENROOM_SERVER", help="The server's address.")]
Token = Annotated[str, typer.Option(envvar="GREENROOM_TOKEN", help="From `greenroom token EMAIL`.")]


class Conflict(UsageError):
    """The server refused the request with HTTP 409. `answer` is its body."""

    def __init__(self, answer: dict[str, Any]) -> None:
        super().__init__(answer.get("detail"))
        self.answer = answer


@dataclass(frozen=True)
class Server:
    address: str
    token: str = field(repr=False)

    def __post_init__(self) -> None:
        if not self.address.startswith(("http://", "https://")):
            raise UsageError(f"The server's address `{self.address}` must start with http:// or https://.")
        if not (self.token.strip() and self.token.strip().isascii() and self.token.strip().isprintable()):
            raise UsageError("Give a token with --token or GREENROOM_TOKEN. `greenroom token EMAIL` makes one.")

    def call(self, method: str, *parts: str, body: object = None, query: dict[str, int] | None = None) -> Any:
        route = "".join(f"/{quote(part, safe='')}" for part in parts)
        url = f"{self.address.rstrip('/').removesuffix('/api/v1')}/api/v1{route}"
        headers = {"Authorization": f"Bearer {self.token.strip()}"}
        try:
            response = requests.request(method, url, params=query, json=body, headers=headers, timeout=120)
        except requests.RequestException as error:
            advice = "Is `greenroom up` running there?"
            raise ServiceError(f"Could not reach {self.address} ({type(error).__name__}). {advice}") from None
        try:
            answer = response.json()
        except ValueError:
            answer = None
        if response.status_code == 503 and isinstance(answer, dict) and "detail" in answer:
            raise ServiceError(f"{self.address}: {answer['detail']}")
        if not isinstance(answer, dict) or response.status_code >= 500:
            raise ServiceError(f"{self.address} answered HTTP {response.status_code}, and not as Greenroom does.")
        if response.status_code == 401:
            raise UsageError("The server does not know this token. Make one there with `greenroom token EMAIL`.")
        if response.status_code == 409:
            raise Conflict(answer)
        if not response.ok:
            detail = answer.get("detail", response.reason)
            raise UsageError(f"{route}: {detail}" if response.status_code == 404 else str(detail))
        return answer

    def listed(self, *parts: str) -> list[dict[str, Any]]:
        """Every item of a list that comes in pages."""
        items: list[dict[str, Any]] = []
        while True:
            page = self.call("GET", *parts, query={"limit": 500, "offset": len(items)})
            items += page["items"]
            if len(items) >= page["count"] or not page["items"]:
                return items
