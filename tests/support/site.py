"""`greenroom up` as a real process, and a client of its API."""

import os
import re
import subprocess
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import requests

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
