"""The name of the next migration, in the style of those before it."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime

from blueprint.spec.migration_formats.flyway import is_flyway, runs_again
from blueprint.spec.migration_formats.names import MIGRATIONS, natural_order

# `0007_x.sql`, `V2.1__x.sql`, `2027-03-01-x.sql`, `3_x.up.sql` and `20270301090000_x/migration.sql`.
_STYLE = re.compile(
    r"(?P<prefix>[^0-9]*?(?:[0-9]{4}[-_][0-9]{2}[-_](?=[0-9]{2})|(?:[0-9]+\.)*))(?P<number>[0-9]{1,30})"
    r"(?P<joint>[-_ .]*?)(?P<words>[^-_ ./][^/]*?)??(?P<ending>(?:/.*?)?(?:[._-]up)?\.sql)",
    re.IGNORECASE,
)
_TIMESTAMP = "%Y%m%d%H%M%S"


def next_migration(files: Sequence[str], description: str) -> str:
    """`files` are in the order in which they run, and the new one sorts after them all."""
    words = re.findall(r"[^\W_]+", description.lower().removesuffix(".sql")[:60])
    numbered = [file for file in files if not runs_again(file)]
    if not numbered:
        return f"{MIGRATIONS}/{'V1__' if files else '1_'}{'_'.join(words)}".rstrip("_") + ".sql"
    last = numbered[-1]
    if is_flyway(files):
        return _next_flyway_version(last, words)
    if style := _STYLE.fullmatch(last):
        number = _after(style["number"])
        joint = style["joint"] or "_"
        label = ("-" if "-" in joint + (style["words"] or "") else "_").join(words)
        name = f"{style['prefix']}{number}{joint + label if label else ''}{style['ending']}"
        if natural_order(name) > natural_order(last):
            return name
    return f"{'_'.join([last[: -len('.sql')], '2', *words])}.sql"


def _next_flyway_version(last: str, words: Sequence[str]) -> str:
    folder, _, name = last.rpartition("/")
    version = name[1:].rpartition(".")[0].partition("__")[0]
    number = re.split("[._]", version)[-1]
    return f"{folder}/V{version.removesuffix(number)}{_after(number)}__{'_'.join(words) or 'change'}.sql"


def _after(number: str) -> str:
    following = str(int(number) + 1).zfill(len(number))
    return max(following, datetime.now(UTC).strftime(_TIMESTAMP)) if len(following) == 14 else following
