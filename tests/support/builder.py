"""A signed-in builder who uses the pages with no browser."""

import html
import re


class Builder:
    def __init__(self, api):
        self.api = api
        self.session = api.session()

    @property
    def app(self):
        return self.api.member.workspace.apps.get(slug="shop")

    def get(self, path, **options):
        return self._read(self.session.get(self._url(path), timeout=60, **options))

    def post(self, path, data=None, **options):
        return self._read(self.session.post(self._url(path), data, timeout=60, **options))

    def _url(self, path):
        return self.api.site.url + path if path.startswith("/") else self.api.page_url(path)

    def _read(self, response):
        assert response.status_code < 500, response.url
        response.words = " ".join(html.unescape(re.sub(r"<[^>]*>", "", response.text)).split())
        return response
