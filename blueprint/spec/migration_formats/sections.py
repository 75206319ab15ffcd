"""Files that hold both directions. The way down is blanked, so that every line keeps its number."""

import re
from dataclasses import dataclass

from blueprint.spec.sql_lexer import code_only, split_statements


@dataclass(frozen=True)
class Markers:
    """The comments with which one migration tool separates the way up from the way down."""

    up: str
    down: str
    """As the tool's own templates spell them."""
    pattern: str
    """A line that starts a section. The group `down` matches if it starts the way down."""
    needs_both: bool = False
    """For wording that an ordinary comment could have."""

    def direction(self, line: str) -> str | None:
        found = re.fullmatch(rf"\s*(?:{self.pattern})\s*", line, re.IGNORECASE)
        return found and ("down" if found["down"] else "up")


_STYLES = (
    Markers("-- migrate:up", "-- migrate:down", r"--\s*migrate:\s*(?:up|(?P<down>down))\b.*"),
    Markers("-- +goose Up", "-- +goose Down", r"--\s*\+\s*goose\s+(?:up|(?P<down>down))\b.*"),
    Markers("-- +migrate Up", "-- +migrate Down", r"--\s*\+\s*mi[gc]rate\s+(?:up|(?P<down>down))\b.*"),
    Markers("-- !Ups", "-- !Downs", r"(?:#|--)[-\s]*!(?:ups|(?P<down>downs))\b.*"),
    Markers("", "---- create above / drop below ----", r"-+\s*(?P<down>create above / drop below)\s*-+"),
    Markers("", "-- //@UNDO", r"--\s*//\s*@(?P<down>undo)\b.*"),
    Markers(
        "-- Up Migration",
        "-- Down Migration",
        r"--[-=\s]*+(?:up|(?P<down>down))(?:\s+migration\b.*|[-=:\s]*+)",
        needs_both=True,
    ),
)
_COMMENT_LINE = re.compile(r"^[ \t]*(?:--|#).*", re.MULTILINE)
# These end a statement even where no semicolon does.
_STATEMENT_END = re.compile(
    r"--> statement-breakpoint|^[ \t]*--[ \t]*\+[ \t]*(?:goose|migrate)[ \t]+statement[ \t]*end\b.*",
    re.IGNORECASE | re.MULTILINE,
)


def markers_in(text: str) -> Markers | None:
    comments = set(_COMMENT_LINE.findall(text))
    for style in _STYLES:
        found = {style.direction(line) for line in comments} - {None}
        if len(found) == 2 or (found and not style.needs_both) or (found == {"down"} and _undoes(style, text)):
            return style
    return None


def _undoes(style: Markers, text: str) -> bool:
    """Whether the first thing after a lone `-- down` drops something, as a way back does."""
    lines = text.split("\n")
    after = next(index for index, line in enumerate(lines) if style.direction(line))
    first = next(split_statements("\n".join(lines[after:])), None)
    return first is not None and bool(re.search(r"(?i)\bdrop\b", code_only(first.text)))


def split_directions(text: str) -> tuple[str, str]:
    """The SQL that runs, on the lines where it was written, and the SQL that never does."""
    style = markers_in(text)
    if style is None:
        return _STATEMENT_END.sub(";", text), ""
    up, down, direction = [], [], "up"
    for line in text.split("\n"):
        marked = style.direction(line)
        direction = marked or direction
        # Play's files start with `#` comments, which Postgres does not have.
        is_sql = not marked and not (style.up == "-- !Ups" and line.startswith("#"))
        up.append(line if is_sql and direction == "up" else "")
        down.append(line if is_sql and direction == "down" else "")
    return _STATEMENT_END.sub(";", "\n".join(up)).rstrip(), "\n".join(down)


def shaped_like(model: str, sql: str) -> str:
    """`sql` with the markers that the tool behind `model` needs in order to read it."""
    style = markers_in(model)
    if style is None or markers_in(sql):
        return sql
    body = sql.strip("\n")
    if style.up.startswith("-- +") and "$" in body:
        tool = style.up.removesuffix(" Up")
        body = f"{tool} StatementBegin\n{body}\n{tool} StatementEnd"
    return f"{style.up}\n{body}\n\n{style.down}\n".lstrip("\n")
