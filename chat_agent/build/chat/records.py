"""What a Build chat stores beside its calls, so that its page needs no throwaway database."""

from pydantic import BaseModel


class CalloutGroup(BaseModel):
    part: str
    label: str
    risks: list[str]
    """The draft lands only if the builder accepts these."""
    notes: list[str]


class DraftReview(BaseModel):
    """A draft as the builder is shown it, and as it lands."""

    files: dict[str, str]
    problems: list[str]
    callouts: list[CalloutGroup]
    digest: str
    """Covers the folder that it started from too."""
    renames: list[list[str]] = []
    """Each is a path, and then the new name."""

    @property
    def risky(self) -> list[CalloutGroup]:
        return [group for group in self.callouts if group.risks]


class Handover(BaseModel):
    """Something that another page gives Build to work on."""

    heading: str
    facts: list[str]
    url: str
    link: str
    request: str
    """A suggestion, which the builder can edit."""
    scope: list[str]
    background: str
    """For the model, in every turn."""
    key: str
    """For whoever handed it over, to know it again."""
