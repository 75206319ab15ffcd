"""A signed-in builder who uses the pages with no browser."""

from blueprint.spec.folder import parse_blueprint
from tests.support.forms import Form
from tests.support.pages import Page


class Builder:
    """A path is inside the app `shop`, unless it starts with a slash. `files` are first pushed as that app."""

    def __init__(self, api, files=None):
        self.api = api
        self.session = api.session()
        if files:
            api.push(files, slug="shop")

    @property
    def app(self):
        return self.api.member.workspace.apps.get(slug="shop")

    @property
    def files(self):
        return self.api.get("/apps/shop/folder")["files"]

    @property
    def spec(self):
        return parse_blueprint(self.files).app

    def get(self, path, **options):
        return Page(self.session, self.session.get(self._url(path), **options))

    def post(self, path, data=None, **options):
        return Page(self.session, self.session.post(self._url(path), data, **options))

    def open(self, path):
        return Form(self.session, self.session.get(self._url(path)))

    def edit(self, path):
        return self.open(f"blueprint/{path}/")

    def _url(self, path):
        return self.api.site.url + path if path.startswith("/") else self.api.page_url(path)
