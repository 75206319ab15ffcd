"""What the model sees of a draft: as much as fits in its briefing, and the rest when it asks."""

from pydantic import Field

from blueprint.common.text import plural, shorten, unix_newlines
from blueprint.spec.folder import APP_FILE, MIGRATIONS
from chat_agent.build.actions.action import Action, require_known
from chat_agent.build.draft import Draft
from chat_agent.build.tables import describe

BRIEFING_CHARACTERS = 60_000
_PAGE_CHARACTERS = 20_000
_TABLES = "tables"


class ReadFile(Action):
    """Read one of the draft's files that you were not shown whole. It changes nothing."""

    path: str
    from_line: int = Field(1, ge=1)

    def apply(self, draft: Draft) -> Draft:
        require_known("file", self.path, [_TABLES, *draft.files])
        return draft

    def result(self, before: Draft, after: Draft) -> str:
        text = describe(after.tables) if self.path == _TABLES else after.files[self.path]
        return _page(self.path, text, self.from_line, _PAGE_CHARACTERS)


def show_draft(draft: Draft) -> str:
    """Migrations are shown as the tables that they make."""
    others = {name: text for name, text in draft.files.items() if not name.startswith(f"{MIGRATIONS}/")}
    shown = {_TABLES: describe(draft.tables) or "There are none yet.", APP_FILE: others.pop(APP_FILE), **others}
    pieces = ["The app as it is now:"]
    space = BRIEFING_CHARACTERS
    for name, text in shown.items():
        page = _page(name, text, 1, space // 2)
        pieces.append(f"=== {name}\n{page}")
        space -= len(page)
    return shorten("\n\n".join(pieces), BRIEFING_CHARACTERS + _PAGE_CHARACTERS)


def _page(name: str, text: str, from_line: int, space: int) -> str:
    lines = unix_newlines(text).removeprefix("\ufeff").removesuffix("\n").split("\n")[from_line - 1 :]
    taken: list[str] = []
    for line in lines:
        line = shorten(line, _PAGE_CHARACTERS - 1)
        space -= len(line) + 1
        if space < 0:
            rest = plural(len(lines) - len(taken), "more line")
            taken.append(f"({rest}: call read_file with path {name} and from_line {from_line + len(taken)}.)")
            break
        taken.append(line)
    return "\n".join(taken)
