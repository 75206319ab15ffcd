"""The name of the next migration, in the style of those before it."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime

from blueprint.spec.folder import MIGRATIONS, natural_order

# `0007_x.sql`, `V2.1__x.sql`, `2027-03-01-x.sql`, `3_x.up.sql` and `20270301090000_x/migration.sql`.
_STYLE = re.compile(
    r"(?P<prefix>[^0-9]*?(?:[0-9]{4}[-_][0-9]{2}[-_](?=[0-9]{2})|(?:[0-9]+\.)*))(?P<number>[0-9]{1,30})"
    r"(?P<joint>[-_ .]*?)(?P<words>[^-_ ./][^/]*?)??(?P<ending>(?:/.*?)?(?:\.up)?\.sql)",
    re.IGNORECASE,
)
_TIMESTAMP = "%Y%m%d%H%M%S"


def next_migration(files: Sequence[str], description: str) -> str:
    """`files` are in the order in which they run, and the new one sorts after them all."""
    words = re.findall(r"[^\W_]+", description.lower().removesuffix(".sql")[:60])
    if not files:
        return f"{MIGRATIONS}/{'_'.join(['1', *words])}.sql"
    last = files[-1]
    if style := _STYLE.fullmatch(last):
        number = str(int(style["number"]) + 1).zfill(len(style["number"]))
        if len(number) == 14:
            number = max(number, datetime.now(UTC).strftime(_TIMESTAMP))
        joint = style["joint"] or "_"
        label = ("-" if "-" in joint + (style["words"] or "") else "_").join(words)
        name = f"{style['prefix']}{number}{joint + label if label else ''}{style['ending']}"
        if natural_order(name) > natural_order(last):
            return name
    return f"{'_'.join([last[: -len('.sql')], '2', *words])}.sql"
