"""A form that is drawn again carries along what it no longer shows, so that switching back loses nothing."""

import re
from collections.abc import Iterator

from django import template
from django.utils.html import format_html_join
from django.utils.safestring import SafeString

from blueprint.web.form_state import Field

register = template.Library()
_CONTROL_NAME = re.compile(r'<(?:input|select|textarea) [^>]*?\bname="([^"]+)"')


@register.simple_block_tag
def keeping(content: SafeString, *fields: Field) -> SafeString:
    """The block, and a hidden input for each value within `fields` that it has no control for."""
    shown = set(_CONTROL_NAME.findall(content))
    unshown = [
        (leaf.field_name, leaf.field_text)
        for field in fields
        for leaf in _filled(field)
        if leaf.field_name not in shown
    ]
    return content + format_html_join("", '<input type="hidden" name="{}" value="{}">', unshown)


def _filled(field: Field) -> Iterator[Field]:
    if field.field_text:
        yield field
    keys = field.field_value if isinstance(field.field_value, dict) else map(str, range(len(field)))
    for key in keys:
        yield from _filled(field.child(key))
