"""Who is using which page of an app, so that whatever the page saves can record it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from blueprint.accounts.models import User


@dataclass(frozen=True)
class Author:
    user: User
    page: str
    """The name of the page's URL, such as `evals:edit_set`."""


current_author: ContextVar[Author | None] = ContextVar("current_author", default=None)


@contextmanager
def authored_by(author: Author) -> Iterator[None]:
    token = current_author.set(author)
    try:
        yield
    finally:
        current_author.reset(token)
