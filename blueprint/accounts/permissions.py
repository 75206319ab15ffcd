"""The least role that a request needs. A view that says nothing is safe: a viewer can only look."""

from collections.abc import Callable
from typing import TypeVar

from blueprint.accounts.models import MemberRole, Membership

View = TypeVar("View", bound=Callable[..., object])


def needs(*, to_look: MemberRole = MemberRole.VIEWER, to_change: MemberRole | None = None) -> Callable[[View], View]:
    """Marks the roles that a view needs, beneath `app_page` or `workspace_page`. Changing also needs `to_look`."""

    def mark(view: View) -> View:
        vars(view).update(to_look=to_look, to_change=to_change)
        return view

    return mark


def is_looking(method: str | None) -> bool:
    return method in ("GET", "HEAD")


def role_to_look(view: object) -> MemberRole:
    return getattr(view, "to_look", MemberRole.VIEWER)


def role_needed(view: object, method: str | None, *, to_change: MemberRole) -> MemberRole:
    to_look = role_to_look(view)
    if is_looking(method):
        return to_look
    return max(to_look, getattr(view, "to_change", None) or to_change, key=MemberRole.values.index)


def refusal(member: Membership, needed: MemberRole) -> str:
    who = "an owner" if needed == MemberRole.OWNER else "a builder or an owner"
    return f"Only {who} can do this, and you are a {member.role} in “{member.workspace}”."
