"""`greenroom up` on its own embedded servers."""

import json
import socket
import subprocess

import requests

from blueprint.services.shared import accepts_connections
from tests.support.apps import app_files, case
from tests.support.command_line import eventually, run_command
from tests.support.mail import MailServer
from tests.support.scripted_model import call, script_the_example
from tests.support.site import Api, Session, running_site


def test_first_start_stop_and_second_start(tmp_path, model):
    script_the_example(model)
    model.on("stuck", model.never_answers)
    with running_site(tmp_path, model.environment) as site:
        assert requests.get(f"{site.url}/healthz").status_code == 200
        site.wait_for_output("(?s)intake: PASSED.*invite: PASSED.*status: PASSED")
        link = site.wait_for_output(r"http://\S+/accounts/link/\w+").group()
        assert "Where is my order" in requests.get(link).text
        assert requests.get(link).status_code == 410

        # Other commands share the running Postgres, and leave it running.
        api = Api(site, run_command("token", "new@example.com", environment=site.environment).stdout.strip())
        api.push(app_files(sets={"a": {"cases": [case("stuck", {"not_sends": "any"})]}}))

        # With no EMAIL_URL, mail waits.
        model.on("Ship it.", call("ship_job", id=1042), "Done.")
        assert api.preview("Ship it.", role="manager")["outbound"]
        builder = Session()
        builder.get(run_command("link", "new@example.com", environment=site.environment).stdout.strip())
        outbox = builder.get(f"{site.url}/w/new/shop/executions/deliveries/").text
        assert ("1 waiting" in outbox, "No mail server is set up" in outbox) == (True, True)

        run = api.start("shop", "a")
        eventually(lambda: b"stuck" in model.requests[-1].body)

        ports = [json.loads(path.read_text())["port"] for path in tmp_path.glob("home/*/server.json")]
        children = subprocess.check_output(["ps", "-o", "pid=", "-o", "ppid=", "-A"], text=True).splitlines()
        children = {line.split()[0] for line in children if line.split()[1] == str(site.process.pid)}
        assert (len(ports), len(children), site.stop()) == (2, 5, 0)
        assert not any(map(accepts_connections, ports))
        assert not children & set(subprocess.check_output(["ps", "-o", "pid=", "-A"], text=True).split())
        assert "Traceback" not in site.log.read_text()

    with MailServer() as mail, running_site(tmp_path, model.environment | {"EMAIL_URL": mail.url}) as site:
        assert eventually(lambda: mail.to("dana@example.com"))[0]["subject"] == "Job 1042 has shipped"
        interrupted = Api(site, api.token).get(f"/runs/{run['id']}")
        assert (interrupted["status"], "was stopped" in interrupted["error"]) == ("error", True)
        assert "Running the example" not in site.log.read_text()


def test_a_port_in_use_is_refused():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = run_command("up", "--port", taken.getsockname()[1])
    assert (done.returncode, "--port" in done.stderr) == (2, True)
