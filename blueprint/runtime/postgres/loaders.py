"""How Postgres's values become Python values that the sandbox can hold."""

from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.pq import Format
from psycopg.types import TypeInfo
from psycopg.types.array import register_array
from psycopg.types.string import TextLoader

_RANGES = [f"{kind}{multi}range" for kind in ("int4", "int8", "num", "date", "ts", "tstz") for multi in ("", "multi")]
_AS_TEXT = ("uuid", "inet", "cidr", *_RANGES)
_MAY_NOT_FIT = ("date", "timestamp", "timestamptz", "time", "interval")
_OWN_TYPES = "select typname, oid, typarray from pg_type where oid >= 16384 and typtype in ('e', 'b') and typarray > 0"


class _TextIfUnfit(Loader):
    """Python has no `infinity` date, no 24:00, and no interval of months."""

    def __init__(self, oid: int, context: Any = None) -> None:
        super().__init__(oid, context)
        usual = psycopg.adapters.get_loader(oid, Format.TEXT) or TextLoader
        self._usual = usual(oid, context)

    def load(self, data: Buffer) -> Any:
        text = bytes(data).decode()
        try:
            return text if " mon" in text or " year" in text else self._usual.load(data)
        except psycopg.DataError:
            return text


def register_loaders(connection: psycopg.Connection) -> None:
    for name in _AS_TEXT:
        connection.adapters.register_loader(name, TextLoader)
    for name in _MAY_NOT_FIT:
        connection.adapters.register_loader(name, _TextIfUnfit)
    # Otherwise an array of the app's own enum would arrive as the text "{a,b}".
    for name, oid, array_oid in connection.execute(_OWN_TYPES).fetchall():
        register_array(TypeInfo(name, oid, array_oid), connection)
