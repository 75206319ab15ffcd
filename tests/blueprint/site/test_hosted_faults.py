"""Web, a scheduler and two workers as separate processes, with parts of the site taken away under them."""

import os
import signal
import uuid

import pytest
import redis
import requests
from celery import Celery

from blueprint.queue.celery_app import LIVE_QUEUE
from tests.support.apps import app_files, case, python
from tests.support.cluster import running_cluster
from tests.support.command_line import eventually
from tests.support.mail import MailServer
from tests.support.scripted_model import Gate, ScriptedModel, call

pytestmark = pytest.mark.slow
TWO_MINUTES = 120
SHIPS = {"sends": {"name": "job_shipped", "times": 1}}
SETS = {
    "three": {
        "cases": [
            case("Ship.", SHIPS, role="manager"),
            case("Wait.", {"calls": "get_job"}),
            case("Bye.", {"contains": "OK"}),
        ]
    }
}
CALLS_A_TRIAL = 5
TELL = python('notify("job_shipped", to="dana@example.com", job=job)', job="integer")


@pytest.fixture(scope="module")
def site_model():
    with ScriptedModel() as server:
        server.on("Ship.", call("ship_job", id=1042), "Shipped.")
        yield server


@pytest.fixture(scope="module")
def mail():
    with MailServer() as server:
        yield server


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, site_model, mail):
    environment = site_model.environment | {"EMAIL_URL": mail.url, "GREENROOM_CONCURRENCY": "2"}
    with running_cluster(tmp_path_factory.mktemp("cluster"), environment, workers=2) as running:
        yield running


@pytest.fixture(scope="module")
def api(cluster):
    signed_in = cluster.api()
    signed_in.push(app_files(sets=SETS, tools={"tell": TELL}))
    return signed_in


@pytest.fixture(autouse=True)
def gate(cluster, api, site_model, mail):
    """Holds each trial in the middle of its second case. Afterwards nothing may be left, held, or sent by a run."""
    site_model.requests.clear()
    mail.received.clear()
    with Gate(call("get_job", id=1042)) as held:
        site_model.on("Wait.", held, "It has shipped.")
        yield held
    assert mail.received == []
    eventually(lambda: not cluster.leftovers())
    eventually(lambda: cluster.platform.rows("select id from credits_charge where held_by <> ''") == [])


def start_and_hold(api, gate, repeat=1):
    queued = api.start("shop", "three", repeat=repeat)
    eventually(lambda: len(gate.arrived) == repeat)
    return queued


def ended(api, queued):
    def finished():
        answer = api.request("GET", f"/runs/{queued['id']}")
        return answer.ok and answer.json()["finished_at"] and answer.json()

    return eventually(finished, TWO_MINUTES)


def statuses(run):
    return [each["status"] for each in run["cases"]]


def calls_charged(run):
    return round(run["credits"] / 0.11)


def workers_of(cluster, run):
    return [worker for worker in cluster.workers if any(line.get("run") == run["id"] for line in worker.lines())]


def tell(api, model, job):
    """A live turn that sends one email."""
    model.on(f"Tell of {job}.", call("tell", job=job), "Told.")
    assert api.preview(f"Tell of {job}.")["status"] == "idle"


def all_sent(cluster, mail):
    eventually(lambda: not cluster.platform.rows("select from delivery_delivery where status <> 'sent'"))
    subjects = sorted(message["subject"] for message in mail.to("dana@example.com"))
    mail.received.clear()
    return subjects


def test_messages_from_the_first_release_do_a_worker_no_harm(cluster, api, site_model, mail):
    with Celery(broker=cluster.broker.url, set_as_current=False) as old:
        old.send_task("delivery.send", [str(uuid.uuid4())], queue=LIVE_QUEUE)
        old.send_task("delivery.relay", [1], queue=LIVE_QUEUE)
    with redis.from_url(cluster.broker.url) as broker:
        eventually(lambda: not broker.llen(LIVE_QUEUE))
    tell(api, site_model, 1)
    assert all_sent(cluster, mail) == ["Job 1 has shipped"]
    assert [line for line in cluster.live_worker.lines() if "delivery." in line["message"]] == []


def test_two_workers_share_a_run_and_make_its_databases_on_the_trial_server_alone(cluster, api, gate, site_model):
    queued = start_and_hold(api, gate, repeat=4)
    trial_databases = "select datname from pg_database where datname like 'greenroom_trial%'"
    assert (len(cluster.trials.rows(trial_databases)), cluster.platform.rows(trial_databases)) == (4, [])
    for server in (cluster.platform, cluster.trials):
        assert server.rows("select rolsuper from pg_roles where rolname = current_user") == [(False,)]
    gate.let_through()
    run = ended(api, queued)
    assert (run["status"], workers_of(cluster, run)) == ("passed", cluster.workers)
    assert calls_charged(run) == len(site_model.requests) == 4 * CALLS_A_TRIAL


def test_a_run_outlives_a_crash_of_the_platforms_postgres(cluster, api, gate, site_model):
    queued = start_and_hold(api, gate)
    cluster.platform.kill()
    gate.let_through()
    assert requests.get(f"{cluster.url}/healthz").status_code == 503
    page = requests.get(cluster.url, cookies={"greenroom_session": "a" * 32})
    assert (page.status_code, "The database is not answering" in page.text) == (503, True)
    cluster.platform.start()
    run = ended(api, queued)
    assert (run["status"], calls_charged(run), len(site_model.requests)) == ("passed", CALLS_A_TRIAL, CALLS_A_TRIAL)


def test_a_restart_of_the_trials_postgres_is_an_error_that_keeps_the_finished_case(cluster, api, gate):
    queued = start_and_hold(api, gate)
    cluster.trials.stop()
    cluster.trials.start()
    gate.let_through()
    run = ended(api, queued)
    assert (run["status"], statuses(run), "Postgres" in run["error"]) == (
        "error",
        ["passed", "skipped", "skipped"],
        True,
    )
    assert ended(api, api.start("shop", "three"))["status"] == "passed"


def test_runs_go_on_and_new_ones_start_without_the_broker(cluster, api, gate, site_model):
    under_way = start_and_hold(api, gate)
    cluster.broker.kill()
    gate.let_through()
    assert [ended(api, run)["status"] for run in (under_way, api.start("shop", "three"))] == ["passed"] * 2
    assert requests.get(f"{cluster.url}/healthz").json()["broker"] is False
    cluster.broker.start()
    cluster.wait_until_ready()
    assert len(site_model.requests) == 2 * CALLS_A_TRIAL


def test_a_delivery_is_sent_and_tried_again_without_the_broker_or_the_scheduler(cluster, api, site_model, mail):
    cluster.broker.kill()
    os.kill(cluster.scheduler.pid, signal.SIGSTOP)
    try:
        mail.answer_to_data = "451 Later"
        tell(api, site_model, 1)
        eventually(lambda: cluster.platform.rows("select from delivery_delivery where last_error like '%451%'"))
        mail.answer_to_data = None
        assert all_sent(cluster, mail) == ["Job 1 has shipped"]
    finally:
        os.kill(cluster.scheduler.pid, signal.SIGCONT)
        cluster.broker.start()


def test_chats_do_not_wait_behind_slow_deliveries(cluster, api, site_model, mail):
    mail.is_slow = True
    try:
        for job in (1, 2):
            tell(api, site_model, job)
        eventually(lambda: len(mail.received) == 2)
        tell(api, site_model, 3)
        unsent = cluster.platform.rows("select status, attempts from delivery_delivery where status <> 'sent'")
        assert sorted(unsent) == [("queued", 0), ("running", 0), ("running", 0)]
    finally:
        mail.is_slow = False
    assert all_sent(cluster, mail) == [f"Job {job} has shipped" for job in (1, 2, 3)]


def test_what_a_killed_worker_was_doing_ends_as_an_error_and_is_never_done_again(cluster, api, gate, site_model, mail):
    queued = start_and_hold(api, gate)
    mail.is_slow = True
    site_model.on("Ship and wait.", call("ship_job", id=1042), gate)
    conversation = api.start_preview("Ship and wait.", role="manager")
    eventually(lambda: mail.received and len(gate.arrived) == 2)
    (busy,) = workers_of(cluster, queued)
    busy.kill()
    cluster.live_worker.kill()
    cluster.let_silence_pass(busy, cluster.live_worker)
    mail.is_slow = False
    cluster.live_worker.start()
    gate.let_through()
    assert ended(api, api.start("shop", "three"))["status"] == "passed"

    run = ended(api, queued)
    assert (run["status"], statuses(run), calls_charged(run)) == ("error", ["passed", "skipped", "skipped"], 2)
    assert "The worker stopped in the middle of this run" in run["error"]
    assert "The worker stopped" in api.answered(conversation)["error"]
    reason = eventually(
        lambda: cluster.platform.rows("select last_error from delivery_delivery where status = 'failed'")
    )
    assert "It may have arrived" in reason[0][0]
    assert (len(mail.to("dana@example.com")), len(site_model.requests)) == (1, 3 + 2 + CALLS_A_TRIAL)
    mail.received.clear()
