"""What SearXNG and Brave Search are asked, and how their answers are read."""

import html
import re
from typing import Any
from urllib.parse import urlsplit

_TAG = re.compile(r"</?[A-Za-z][^<>]*>")


class NoResultsPage(Exception):
    """The service answered, but did not search."""


def search_request(url: str, key: str | None, query: str) -> tuple[str, dict[str, Any]]:
    """The address and the options of a GET. Only Brave has a key, which must not follow a redirect."""
    if urlsplit(url).path in ("", "/"):
        url = url.rstrip("/") + ("/res/v1/web/search" if key else "/search")
    if key:
        headers = {"X-Subscription-Token": key, "Accept": "application/json"}
        return url, {"params": {"q": query}, "headers": headers, "allow_redirects": False}
    return url, {"params": {"q": query, "format": "json"}}


def read_results(status: int, page: Any) -> list[dict[str, str]]:
    if status != 200 or not isinstance(page, dict):
        raise NoResultsPage(f"answered {status}, with no results page")
    if page.get("web"):
        found = page["web"].get("results") or []
        return [_result(_plain(item.get("title")), item.get("url"), _plain(item.get("description"))) for item in found]
    found = page.get("results") or []
    # SearXNG does not say which engines did answer, so an empty page counts only if none failed.
    if not found and page.get("unresponsive_engines"):
        raise NoResultsPage("found nothing, and its search engines did not answer")
    return [_result(item.get("title"), item.get("url"), item.get("content")) for item in found]


def _result(title: str | None, url: str | None, snippet: str | None) -> dict[str, str]:
    return {"title": title or "", "url": url or "", "snippet": snippet or ""}


def _plain(markup: str | None) -> str:
    return html.unescape(_TAG.sub("", markup or ""))
