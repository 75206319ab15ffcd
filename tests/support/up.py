"""`greenroom up` as a real process."""

import os
import re
import subprocess
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from blueprint.services.shared import free_port
from tests.support.command_line import GREENROOM, eventually


@dataclass
class Up:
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
    site = Up(f"http://127.0.0.1:{port}", process, log, environment)
    try:
        site.wait_for_output("/accounts/link/")
        yield site
    finally:
        with suppress(subprocess.TimeoutExpired):
            site.stop()
        process.kill()
