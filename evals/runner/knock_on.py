"""Whether a case that went wrong may have left the shared database other than later cases expect."""

import re

from blueprint.spec.models import AppFile
from blueprint.spec.sql_lexer import code_only
from evals.results.records import Trial
from evals.spec.models import Case

_WRITES = re.compile(r"\b(insert\s+into|update\s+\S+(\s+\w+){0,2}\s+set|delete\s+from|merge\s+into|truncate)\b", re.I)


def writes(case: Case, trial: Trial, app: AppFile) -> bool:
    """It did write, or it was meant to: the usual harm is the row that was never added."""
    checks = [placed.check for placed in case.checks]
    tools = {call.tool for call in trial.tool_calls if not call.rejected}
    tools |= {check.calls.tool for check in checks if check.calls and check.calls.times != 0}
    tools |= {call.tool for check in checks if check.ends_like for call in check.ends_like.calls}
    code = [tool.python or code_only(tool.sql or "") for name, tool in app.tools.items() if name in tools]
    held = {result.key for result in trial.checks if result.status == "passed"}
    rows_in_doubt = any(placed.check.query and placed.key not in held for placed in case.checks)
    return bool(trial.changes) or rows_in_doubt or any(map(_WRITES.search, code))
