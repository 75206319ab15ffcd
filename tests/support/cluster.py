"""A hosted site as real, separate processes: two Postgres servers, Valkey, web, scheduler and workers.

Every part has `kill()`, `stop()` and `start()`, and comes back on the same port.
"""

import json
import os
import signal
import subprocess
from contextlib import ExitStack, contextmanager, suppress

import psycopg
import requests

from blueprint.services.postgres import embedded_postgres
from blueprint.services.shared import free_port, servers_in_use
from blueprint.services.valkey import embedded_valkey
from tests.support.command_line import GREENROOM, eventually
from tests.support.forking import run_forked
from tests.support.site import Api


class Server:
    """An embedded server. On Postgres, the role in `url` is no superuser."""

    def __init__(self, stack, embedded):
        self.url = stack.enter_context(embedded)
        self._server = servers_in_use[-1]

    def kill(self):
        os.kill(self._server.state()["pid"], signal.SIGKILL)
        eventually(lambda: not self._server.is_alive())

    def stop(self):
        self._server.stop()

    def start(self):
        self._server.revive()

    def rows(self, query, *values):
        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(query, values or None)
            return cursor.fetchall() if cursor.description is not None else []


class Process:
    def __init__(self, arguments, environment, log):
        self._command, self._environment, self.log = [GREENROOM, *arguments], environment, log
        self.start()

    @property
    def pid(self):
        return self.process.pid

    def start(self):
        """Does not wait: see `Cluster.wait_until_ready`."""
        with self.log.open("a") as output:
            environment = os.environ | self._environment
            self.process = subprocess.Popen(
                self._command, env=environment, stdout=output, stderr=output, process_group=0
            )

    def kill(self):
        """With whatever it started, as when its machine is lost."""
        if self.process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
            self.process.wait()

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def lines(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]


class Cluster:
    def __init__(self, stack, folder, environment):
        self._stack, self._folder, self._port = stack, folder, free_port()
        self.url = f"http://127.0.0.1:{self._port}"
        self.platform = Server(stack, embedded_postgres(folder / "platform", "platform-password"))
        self.trials = Server(stack, embedded_postgres(folder / "trials", "trials-password"))
        self.broker = Server(stack, embedded_valkey(folder / "valkey", "broker-password"))
        self.environment = {
            "GREENROOM_HOME": str(folder / "home"),
            "DATABASE_URL": self.platform.url,
            "TRIAL_DATABASE_URL": self.trials.url,
            "BROKER_URL": self.broker.url,
            "GREENROOM_URL": self.url,
            "GREENROOM_SIGNING_KEY": "the cluster's signing key",
            "GREENROOM_ENCRYPTION_KEY": "the cluster's encryption key",
            **environment,
        }
        self.processes, self._workers = [], []

    def start(self, workers=1):
        """`workers` take the evals queue. One more takes the live queue."""
        self.web = self.add("web", "--port", str(self._port))
        self.scheduler = self.add("scheduler")
        self.live_worker = self.add("worker", "--queue", "live")
        self.workers = [self.add("worker", "--queue", "evals") for _ in range(workers)]
        self.wait_until_ready()

    def add(self, *arguments, **environment):
        log = self._folder / f"{len(self.processes)}-{arguments[0]}.log"
        self.processes.append(process := Process(arguments, self.environment | environment, log))
        self._stack.callback(process.kill)
        if "--queue" in arguments:
            self._workers.append(process)
        return process

    def wait_until_ready(self):
        """Until the site is healthy, and each worker that was not killed or stopped has said that it is alive."""

        def is_ready():
            expected = [each for each in self.processes if each.process.returncode is None]
            for each in expected:
                assert each.process.poll() is None, each.log.read_text()
            with suppress(requests.RequestException):
                if requests.get(f"{self.url}/healthz", timeout=30).ok:
                    names = self.platform.rows("select name from blueprint_worker")
                    alive = {int(name.rpartition(":")[2]) for (name,) in names}
                    return all(each.pid in alive for each in self._workers if each in expected)
            return False

        eventually(is_ready, 300)

    def command(self, *arguments, **environment):
        return run_forked(arguments, os.environ | self.environment | environment)

    def api(self, email="builder@example.com"):
        done = self.command("token", email)
        assert done.returncode == 0, done.stderr
        return Api(self, done.stdout.strip())

    def leftovers(self):
        """Throwaway databases and roles, on either server."""
        names = "select datname from pg_database union select rolname from pg_roles"
        found = self.platform.rows(names) + self.trials.rows(names)
        return {name for (name,) in found if name.startswith("greenroom_trial")}


@contextmanager
def cluster_servers(folder, environment):
    """Only the servers, until `start()`."""
    with ExitStack() as stack:
        yield Cluster(stack, folder, environment)


@contextmanager
def running_cluster(folder, environment, workers=1):
    with cluster_servers(folder, environment) as cluster:
        cluster.start(workers)
        yield cluster
