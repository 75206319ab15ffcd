"""A page, read and clicked through as a person would, with no browser and no script."""

import html
import re
from functools import cached_property
from urllib.parse import urljoin

from bs4 import BeautifulSoup


class Page:
    """Has the attributes of its response too."""

    def __init__(self, session, response):
        assert response.status_code < 500, response.url
        self._session = session
        self._response = response

    def __getattr__(self, name):
        return getattr(self._response, name)

    @cached_property
    def words(self):
        return " ".join(html.unescape(re.sub(r"<[^>]*>", "", self.text)).split())

    def select(self, selector):
        return self._tree.select(selector)

    def texts(self, selector):
        return [_text_of(element) for element in self.select(selector)]

    def text_of(self, selector):
        (text,) = self.texts(selector)
        return text

    def reload(self):
        return Page(self._session, self._session.get(self.url))

    def follow(self, name):
        link = self._named("a[href]", name)
        return Page(self._session, self._session.get(urljoin(self.url, link["href"])))

    def press(self, name, typed=None):
        """Sends the button's form. `typed` is by the fields' labels, and True or False for a checkbox."""
        button = self._named("button:not([disabled])", name)
        form = self._tree.find(id=button["form"]) if button.get("form") else button.find_parent("form")
        values = _values_of(form)
        for label, value in (typed or {}).items():
            field = self._field(form, label)
            values[field["name"]] = [field.get("value", "on")] * value if isinstance(value, bool) else [value]
        if button.get("name"):
            values[button["name"]] = [button.get("value", "")]
        url = urljoin(self.url, button.get("formaction") or form.get("action", ""))
        if form.get("method") == "post":
            return Page(self._session, self._session.post(url, values))
        return Page(self._session, self._session.get(url.partition("?")[0], params=values))

    @cached_property
    def _tree(self):
        return BeautifulSoup(self.text, "html.parser")

    def _named(self, selector, name):
        """The first whose accessible name is `name`, or else starts with it."""
        names = [(each.get("aria-label") or _text_of(each), each) for each in self.select(selector)]
        found = [each for text, each in names if text == name] + [each for text, each in names if text.startswith(name)]
        assert found, f"{self.url} has no {selector} named {name}, only {[text for text, _ in names]}"
        return found[0]

    def _field(self, form, name):
        label = self._named("label", name)
        field = form.find(id=label["for"]) if label.get("for") else label.select_one("input, select, textarea")
        assert field, f"{name} is not in the button's form"
        return field


def _text_of(element):
    return " ".join(element.get_text().split())


def _values_of(form):
    values = {}
    for field in form.select(":is(input, select, textarea)[name]:not([disabled], [type=file])"):
        if field.name == "textarea":
            value = field.get_text().removeprefix("\n").replace("\n", "\r\n")
        elif field.name == "select":
            value = (field.select_one("option[selected]") or field.option)["value"]
        elif field.get("type") not in ("checkbox", "radio"):
            value = field.get("value", "")
        elif field.has_attr("checked"):
            value = field.get("value", "on")
        else:
            continue
        values.setdefault(field["name"], []).append(value)
    return values
