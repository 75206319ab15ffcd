"""Clients of a site's pages and API. Django's test client carries their requests to the site in this process."""

import io
from email.message import Message
from types import SimpleNamespace
from urllib.parse import urlsplit

import psycopg
import requests
from django.apps import apps
from django.test import Client
from psycopg.rows import dict_row
from requests.adapters import HTTPAdapter
from urllib3 import HTTPResponse

from tests.support.command_line import eventually
from tests.support.forms import hidden_fields


class DjangoClientAdapter(HTTPAdapter):
    """Hands a request to Django's test client, with the CSRF check on. The session keeps the cookies."""

    def __init__(self):
        super().__init__()
        self._client = Client(enforce_csrf_checks=True, raise_request_exception=False)

    def send(self, request, **_):
        headers = {"Cookie": "", "Host": urlsplit(request.url).netloc, **request.headers}
        content_type = headers.pop("Content-Type", "")
        answer = self._client.generic(
            request.method, request.path_url, request.body or "", content_type, headers=headers
        )
        assert answer.status_code != 500, f"{request.method} {request.url} crashed: see the log."
        body = io.BytesIO(answer.getvalue())
        cookies = Message()
        for cookie in answer.cookies.values():
            cookies["Set-Cookie"] = cookie.OutputString()
        raw = HTTPResponse(
            body,
            [*answer.items(), *cookies.items()],
            answer.status_code,
            preload_content=False,
            original_response=SimpleNamespace(msg=cookies, isclosed=lambda: True, close=body.close),
            request_method=request.method,
        )
        return self.build_response(request, raw)


class Session(requests.Session):
    """A browser without the browser, for what needs no script."""

    in_process = {}
    """The adapter for the address of the site in this process. Any other address is reached over HTTP."""

    def __init__(self):
        super().__init__()
        self.trust_env = False
        for address, adapter in self.in_process.items():
            self.mount(address, adapter)

    def post(self, url, data=None, headers=None, **options):
        headers = {"X-CSRFToken": self.cookies.get("greenroom_csrf", ""), **(headers or {})}
        return super().post(url, data, headers=headers, **options)

    def form_at(self, url):
        return hidden_fields(self.get(url))

    def submit(self, url, **typed):
        return self.post(url, self.form_at(url) | typed)


class Api:
    """A client of the API of any site that has a `url`."""

    def __init__(self, site, token):
        self.site = site
        self.token = token

    def request(self, method, route, **options):
        headers = {"Authorization": f"Bearer {self.token}"}
        return Session().request(method, f"{self.site.url}/api/v1{route}", headers=headers, timeout=60, **options)

    def get(self, route):
        response = self.request("GET", route)
        assert response.status_code == 200, response.text
        return response.json()

    def push(self, files, **options):
        response = self.request("POST", "/apps", json={"files": files, **options})
        assert response.status_code == 201, response.text
        return response.json()

    def start(self, app, slug, **options):
        response = self.request("POST", f"/apps/{app}/evals/{slug}/runs", json=options or None)
        assert response.status_code == 202, response.text
        return response.json()

    def ended(self, run):
        return eventually(lambda: (now := self.get(f"/runs/{run['id']}"))["finished_at"] and now)

    def run(self, app, slug, **options):
        return self.ended(self.start(app, slug, **options))

    def start_preview(self, say, role="client", **more):
        response = self.request("POST", "/apps/shop/previews", json={"role": role, "say": say, **more})
        assert response.status_code == 202, response.text
        return response.json()

    def answered(self, conversation):
        return eventually(
            lambda: (now := self.get(f"/conversations/{conversation['id']}"))["status"] != "running" and now
        )

    def preview(self, say, **options):
        return self.answered(self.start_preview(say, **options))

    def say(self, conversation, text):
        response = self.request("POST", f"/conversations/{conversation['id']}/messages", json={"say": text})
        assert response.status_code == 202, response.text
        return self.answered(conversation)


class Account(Api):
    """A workspace's member, who can also look behind the pages: this process shares the site's database."""

    def __init__(self, site, member):
        from blueprint.accounts import access

        super().__init__(site, access.issue_token(member))
        self.member = member

    def ended(self, run):
        """Watches the row, which costs a tenth of asking the API."""
        eventually(apps.get_model("evals.StoredRun").objects.filter(pk=run["id"]).exclude(finished_at=None).exists)
        return super().ended(run)

    def answered(self, conversation):
        rows = apps.get_model("chat_agent.StoredConversation").objects.filter(pk=conversation["id"])
        eventually(rows.exclude(status__in=("queued", "running")).exists)
        return super().answered(conversation)

    @property
    def app(self):
        return self.member.workspace.apps.get()

    def page_url(self, path, app="shop"):
        return f"{self.site.url}/w/{self.member.workspace.slug}/{app}/{path}"

    def workspace_url(self, path):
        return f"{self.site.url}/workspaces/{self.member.workspace.slug}/{path}"

    def sign_in_link(self):
        from blueprint.accounts import access

        return self.site.url + access.issue_sign_in_path(self.member.user)

    def session(self):
        signed_in = Session()
        signed_in.get(self.sign_in_link(), allow_redirects=False)
        signed_in.cookies.set("greenroom_csrf", "t" * 32, domain=urlsplit(self.site.url).hostname)
        return signed_in

    def live_connection(self):
        from blueprint.store.databases import live_database

        return psycopg.connect(live_database(self.app).conninfo, autocommit=True, row_factory=dict_row)

    def live_rows(self, query):
        with self.live_connection() as connection:
            return connection.execute(query).fetchall()
