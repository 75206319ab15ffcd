"""Any name as one segment of an address."""

import re


class NameConverter:
    """Servers decode `%2F` before routing and browsers drop `..`, so those are spelled with `~` instead."""

    regex = "[^/]+"

    def to_url(self, name: str) -> str:
        return re.sub(r"[~/\x00-\x1f]|\A\.(?=\.?\Z)", lambda found: f"~{ord(found.group()):02X}", name)

    def to_python(self, segment: str) -> str:
        return re.sub("~([0-7][0-9A-F])", lambda found: chr(int(found.group(1), 16)), segment)
