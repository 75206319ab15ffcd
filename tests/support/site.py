"""`greenroom up` as a real process, and a client of its API."""

import os
import re
import subprocess
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psycopg
import requests
from psycopg.rows import dict_row

from blueprint.services.shared import free_port
from tests.support.command_line import GREENROOM, eventually


@dataclass
class Site:
    url: str
    process: subprocess.Popen
    log: Path
    environment: dict

    def wait_for_output(self, pattern):
        def found():
            assert self.process.poll() is None, self.log.read_text()
            return re.search(pattern, self.log.read_text())

        return eventually(found, 300)

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)


@contextmanager
def running_site(folder, environment):
    port, log = free_port(), folder / "up.log"
    environment = {"GREENROOM_HOME": str(folder / "home"), **environment}
    with log.open("w") as output:
        command = [GREENROOM, "up", "--port", str(port)]
        process = subprocess.Popen(command, env=os.environ | environment, stdout=output, stderr=output)
    site = Site(f"http://127.0.0.1:{port}", process, log, environment)
    try:
        site.wait_for_output("/accounts/link/")
        yield site
    finally:
        with suppress(subprocess.TimeoutExpired):
            site.stop()
        process.kill()


class Session(requests.Session):
    """A browser without the browser, for what needs no script."""

    def post(self, url, data=None, **options):
        return super().post(url, data, headers={"X-CSRFToken": self.cookies.get("greenroom_csrf", "")}, **options)

    def form_at(self, url):
        """The page's hidden fields."""
        return dict(re.findall(r'<input type="hidden" name="([^"]+)" value="([^"]*)"', self.get(url).text))

    def submit(self, url, **typed):
        return self.post(url, self.form_at(url) | typed)


class Api:
    def __init__(self, site, token):
        self.site = site
        self.token = token

    def request(self, method, route, **options):
        headers = {"Authorization": f"Bearer {self.token}"}
        return requests.request(method, f"{self.site.url}/api/v1{route}", headers=headers, timeout=60, **options)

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

    @property
    def app(self):
        return self.member.workspace.apps.get()

    def session(self):
        signed_in = Session()
        signed_in.get(self.sign_in_link())
        return signed_in

    def live_connection(self):
        from blueprint.store.databases import live_database

        return psycopg.connect(live_database(self.app).conninfo, autocommit=True, row_factory=dict_row)

    def live_rows(self, query):
        with self.live_connection() as connection:
            return connection.execute(query).fetchall()
