"""Tells a refusal from a fault in what Postgres said."""

import psycopg

from blueprint.common.text import shorten
from blueprint.runtime import limits
from blueprint.runtime.errors import CodeError, Fault, Refusal
from blueprint.spec.sql_lexer import Statement


def explain(error: psycopg.Error, statement: Statement | None) -> CodeError:
    diagnosis = error.diag
    said = [diagnosis.message_primary or str(error), diagnosis.message_detail, diagnosis.message_hint]
    parts = [shorten(part, limits.MESSAGE_CHARACTERS) for part in said if part]
    message = " ".join(part if part.endswith((".", "?", "!")) else f"{part}." for part in parts)
    line = None
    if statement:
        line = statement.line + statement.text.count("\n", 0, int(diagnosis.statement_position or 1) - 1)
    if diagnosis.source_function == "exec_stmt_raise":
        return Refusal(" ".join(parts), line)
    if (error.sqlstate or "")[:2] not in ("22", "23"):
        return Fault(message, line)
    refusal = Refusal(message, line)
    refusal.sqlstate = error.sqlstate
    return refusal
