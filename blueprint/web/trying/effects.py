"""What a try did, with every secret masked. It is shown once, and never stored."""

from dataclasses import dataclass
from typing import Any, Self

from blueprint.runtime.app import ToolOutcome
from blueprint.runtime.changes.net_effect import Change, net_changes
from blueprint.runtime.errors import CodeError, Fault, Refusal
from blueprint.runtime.http.web_settings import WebRequest
from blueprint.runtime.row_security.notes import PolicyNote
from blueprint.runtime.secrets import Secrets
from blueprint.spec.models import Tool


@dataclass(frozen=True)
class Failure:
    heading: str
    message: str
    is_fault: bool
    line: int | None
    code: str
    """The text of that line."""

    @classmethod
    def of(cls, error: CodeError, tool: Tool, secrets: Secrets) -> Self:
        is_fault = isinstance(error, Fault)
        if error.accident:
            heading = "The tool was stopped by accident"
        elif is_fault:
            heading = "The tool broke"
        else:
            heading = "The tool refused" if isinstance(error, Refusal) else "Not called"
        line = error.line if is_fault else None
        code = "".join((tool.python or tool.sql or "").split("\n")[line - 1 : line]) if line else ""
        message = secrets.mask_error(error.message)
        return cls(heading, message, is_fault, line, secrets.mask_text(code.strip()))


@dataclass(frozen=True)
class Effects:
    result: Any
    failure: Failure | None
    outbound: list[dict[str, str]]
    requests: list[WebRequest]
    changes: list[Change]
    policy_notes: list[PolicyNote]

    @classmethod
    def of(cls, outcome: ToolOutcome, tool: Tool, secrets: Secrets) -> Self:
        mask = secrets.mask
        return cls(
            mask(outcome.result),
            Failure.of(outcome.error, tool, secrets) if outcome.error else None,
            [{"kind": call.kind, "name": call.name, "snapshot": call.snapshot(secrets)} for call in outcome.outbound],
            [
                WebRequest(
                    method=mask(made.method),
                    url=mask(made.url),
                    status=made.status,
                    canned=made.canned,
                    error=mask(made.error),
                )
                for made in outcome.requests
            ],
            [
                change.model_copy(update={part: mask(getattr(change, part)) for part in ("table", "old", "new")})
                for change in net_changes(outcome.events)
            ],
            outcome.policy_notes,
        )
