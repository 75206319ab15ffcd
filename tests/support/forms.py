"""A page's form, filled in and sent as a browser would, without one."""

import re
from html.parser import HTMLParser


def hidden_fields(page):
    return dict(re.findall(r'<input type="hidden" name="([^"]+)" value="([^"]*)"', page.text))


class Form(HTMLParser):
    """`values` is what would be posted, `errors` each field's mistakes, and `text` the words on the page."""

    def __init__(self, session, response):
        super().__init__()
        assert response.status_code == 200, f"{response.status_code} from {response.url}"
        self.session, self.url, self.was_saved = session, response.url, bool(response.history)
        self.values, self.errors, self.text = {}, {}, ""
        self._textarea = self._select = self._notes = self._error = None
        self.feed(response.text)
        self.text = " ".join(self.text.split())

    def send(self, changes=None, **more):
        """A value of None unticks."""
        values = self.values | (changes or {}) | more
        data = {name: value.replace("\n", "\r\n") for name, value in values.items() if value is not None}
        return Form(self.session, self.session.post(self.url, data))

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        name = given.get("name") if given.get("type") != "file" else None
        if tag == "input" and name and (given.get("type") not in ("checkbox", "radio") or "checked" in given):
            self.values[name] = given["value"] if "type" in given else given["value"].replace("\n", "")
        elif tag == "textarea":
            self._textarea = name
        elif tag == "select":
            self._select = name
        elif tag == "option" and self._select and ("selected" in given or self._select not in self.values):
            self.values[self._select] = given["value"]
        elif given.get("id", "").endswith("-notes"):
            self._notes = given["id"].removesuffix("-notes")
        elif given.get("class") == "field-error":
            self._error = self._notes

    def handle_endtag(self, tag):
        if tag in ("p", "div", "select", "textarea"):
            self._textarea = self._select = self._error = None
        if tag == "div":
            self._notes = None

    def handle_data(self, data):
        if self._textarea:
            self.values[self._textarea] = data.removeprefix("\n")
        else:
            self.text += data
        if self._error:
            self.errors[self._error] = self.errors.get(self._error, "") + data
