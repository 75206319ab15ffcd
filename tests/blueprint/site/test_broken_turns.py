"""Live turns, each held at another step, when their worker is killed, frozen or stopped, or Postgres crashes."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import count

import psycopg
import pytest
import requests
from psycopg.conninfo import make_conninfo

from blueprint.services.shared import free_port
from tests.support.apps import app_files, python
from tests.support.cluster import cluster_servers
from tests.support.command_line import eventually
from tests.support.scripted_model import Gate, ScriptedModel, call, calls, tool_call
from tests.support.servers import Response, Server

pytestmark = pytest.mark.slow
TABLES = "create table orders (id serial primary key, client integer references clients, label text);"
ORDER = """
rows = sql("insert into orders (client, label) values (:me.id, :label) returning id, label", label=label)
notify("job_shipped", to="dana@example.com", job=label)
sql("select set_config('test.label', :label, true)", label=label)
sql("select pg_advisory_xact_lock(hashtext('tool ' || :label))", label=label)
return rows[0]
"""
PAY = 'sql("insert into orders (label) values (:label)", label=label)\nhttp("POST", url)'
# The record is a call's last write, so a trigger on it can wait inside the commit itself.
HOLD_COMMITS = """
create function defer() returns trigger language plpgsql as $$ begin set constraints all deferred; return new; end $$;
create function hold() returns trigger language plpgsql as $$ begin
    perform pg_advisory_xact_lock(hashtext('commit ' || current_setting('test.label', true))); return null;
end $$;
create trigger defer before insert on _greenroom.calls for each row execute function defer();
create constraint trigger hold after insert or update on _greenroom.calls initially deferred
    for each row execute function hold();
"""
TOOLS = {"order": python(ORDER, label="string"), "pay": python(PAY, label="string", url="string")}
_rounds = count()


@pytest.fixture(scope="module")
def site_model():
    with ScriptedModel() as server:
        yield server


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, site_model):
    settings = {"GREENROOM_CONCURRENCY": "10", "GREENROOM_HTTP_ALLOW": "127.0.0.1"}
    with cluster_servers(tmp_path_factory.mktemp("cluster"), site_model.environment | settings) as running:
        port = free_port()
        running.url = running.environment["GREENROOM_URL"] = f"http://127.0.0.1:{port}"
        running.add("web", "--port", str(port))
        running.add("scheduler")
        running.live_worker = running.add("worker", "--queue", "live")

        def answers():
            with suppress(requests.RequestException):
                return requests.get(f"{running.url}/healthz", timeout=30).json()["database"]

        eventually(answers, 300)
        yield running


@pytest.fixture(scope="module")
def api(cluster):
    signed_in = cluster.api()
    signed_in.push(app_files(name="Copied first"))
    signed_in.push(app_files(TABLES, tools=TOOLS))
    signed_in.preview("Hello.")
    with live(cluster) as connection:
        connection.execute(HOLD_COMMITS)
    return signed_in


def live(cluster, slug="shop"):
    query = "select d.name from blueprint_livedatabase d join blueprint_app a on a.id = app_id where slug = %s"
    ((name,),) = cluster.platform.rows(query, slug)
    return psycopg.connect(
        make_conninfo(cluster.platform.url, dbname=name, options=f"-c role={name}_owner"), autocommit=True
    )


def live_rows(cluster, query, *values):
    with live(cluster) as connection:
        return connection.execute(query, values or None).fetchall()


def stored(cluster, conversation, column):
    query = f"select {column} from chat_agent_storedconversation where id = %s"
    return cluster.platform.rows(query, conversation["id"])[0][0]


class HeldTurns:
    """One conversation for each step of a turn. The worker is left frozen, and has not heard of two commits."""

    def __init__(self, cluster, api, model, gate, web):
        self.cluster, self.api, self.model, self.gate, self.web = cluster, api, model, gate, web
        self.prefix = prefix = f"round{next(_rounds)}-"
        together = [tool_call("order", {"label": f"{prefix}{name}"}, name) for name in ("first", "second", "third")]
        scripts = {
            "asking": [gate],
            "reading": [call("get_job", id=1042), gate],
            "running": [call("order", label=f"{prefix}running"), gate],
            "posting": [call("pay", label=f"{prefix}posting", url=f"{web.url}/pay"), gate],
            "committing": [call("order", label=f"{prefix}committing"), gate],
            "committed": [call("order", label=f"{prefix}committed"), gate],
            "parallel": [calls(*together, reasoning_content="Three at once."), gate],
            "stored": [call("order", label=f"{prefix}stored"), gate],
        }
        self.holder = live(cluster)
        for lock in ("tool {}running", "commit {}committing", "commit {}committed", "commit {}second"):
            self.holder.execute("select pg_advisory_lock(hashtext(%s))", [lock.format(prefix)])
        for step, answers in scripts.items():
            model.on(step, *answers)
        self.conversations = {step: api.start_preview(step) for step in scripts}
        waiting = "select from pg_locks where locktype = 'advisory' and not granted"
        eventually(lambda: (len(gate.arrived), len(web.requests), len(cluster.platform.rows(waiting))) == (3, 1, 4))
        os.kill(cluster.live_worker.pid, signal.SIGSTOP)
        for label in ("committed", "second"):
            self.holder.execute("select pg_advisory_unlock(hashtext(%s))", [f"commit {prefix}{label}"])
        eventually(lambda: self.labels() == ["committed", "first", "second", "stored"])

    def labels(self):
        rows = live_rows(self.cluster, "select label from orders where label ^@ %s order by 1", self.prefix)
        return [label.removeprefix(self.prefix) for (label,) in rows]

    def labels_shown(self):
        made = [made for each in self.conversations.values() for made in self.api.answered(each)["tool_calls"]]
        orders = [each for each in made if each["tool"] in TOOLS and not each["error"]]
        return sorted(each["args"]["label"].removeprefix(self.prefix) for each in orders)

    def let_answers_through(self):
        self.gate.let_through()
        self.web.answer.let_through()

    def check_the_record(self):
        ended = {step: self.api.answered(each) for step, each in self.conversations.items()}
        assert {each["status"] for each in ended.values()} == {"error"}
        standing = {"committed": ["committed"], "parallel": ["first", "second"], "stored": ["stored"]}
        for step, conversation in ended.items():
            labels = [self.prefix + label for label in standing.get(step, [])]
            rows = live_rows(self.cluster, "select id, label from orders where label = any(%s) order by 1", labels)
            shown = [made for made in conversation["tool_calls"] if made["tool"] == "order" and not made["error"]]
            assert [made["result"] for made in shown] == [{"id": id, "label": label} for id, label in rows], step
            assert [sent["args"]["job"] for sent in conversation["outbound"]] == labels, step
            queued = "select from delivery_delivery where conversation_id = %s"
            assert len(self.cluster.platform.rows(queued, conversation["id"])) == len(labels), step
            assert ("`order` went through" in conversation["error"]) == bool(labels), step
            assert ("Nothing was changed or sent" in conversation["error"]) == (not labels and step != "posting"), step
        assert "a POST request to 127.0.0.1" in ended["posting"]["error"]
        assert [made["tool"] for made in ended["posting"]["tool_calls"]] == ["pay"]

        late, timely = (
            json.loads(stored(self.cluster, ended[step], "footprint_json")) for step in ("committed", "stored")
        )
        assert (late["rows"], late["gaps"], late["changed_tables"]) == (timely["rows"], [], {"orders": 1})
        new_id = ended["committed"]["tool_calls"][0]["result"]["id"]
        assert (list(late["first_numbers"].values()), late["writes"][0]["new"]["id"]) == ([new_id], str(new_id))

    def check_the_next_turn(self):
        self.holder.close()
        told = {}
        for step, conversation in self.conversations.items():
            assert self.api.say(conversation, "Go on.")["status"] == "idle"
            sent = self.model.requests[-1].json["messages"]
            results = [message for message in sent if message["role"] == "tool"]
            asked = [made["id"] for message in sent for made in message.get("tool_calls", ())]
            assert asked == [message["tool_call_id"] for message in results]
            told[step] = [json.loads(message["content"]) for message in results]
            assert ("Three at once." in str(sent)) == (step == "parallel")
        first, second, third = told["parallel"]
        assert [each["label"].removeprefix(self.prefix) for each in (first, second, *told["committed"])] == [
            *("first", "second", "committed")
        ]
        assert "It changed nothing" in third["error"]
        assert "a POST request" in told["posting"][0]["error"]
        assert self.labels() == ["committed", "first", "second", "stored"]
        eventually(lambda: not live_rows(self.cluster, "select from _greenroom.calls"))


@pytest.fixture
def held(cluster, api, site_model):
    with Server() as web, Gate() as gate, Gate(Response()) as slow:
        web.answer = slow
        turns = HeldTurns(cluster, api, site_model, gate, web)
        with closing(turns.holder):
            yield turns


def test_a_frozen_worker_that_wakes_adds_nothing(cluster, held):
    cluster.let_silence_pass()
    held.check_the_record()
    held.holder.close()
    os.kill(cluster.live_worker.pid, signal.SIGCONT)
    eventually(lambda: not cluster.platform.rows("select from pg_stat_activity where datname ^@ 'greenroom_live'"))
    held.check_the_record()
    held.check_the_next_turn()


def test_a_killed_worker_leaves_exactly_the_calls_that_stand(cluster, held):
    cluster.live_worker.kill()
    cluster.let_silence_pass()
    held.check_the_record()
    cluster.live_worker.start()
    held.check_the_next_turn()


def test_a_worker_that_outlives_a_crash_of_postgres_shows_the_calls_that_stand(cluster, held):
    cluster.platform.kill()
    cluster.platform.start()
    os.kill(cluster.live_worker.pid, signal.SIGCONT)
    held.let_answers_through()
    eventually(lambda: held.api.request("GET", "/apps").ok)
    assert held.labels_shown() == held.labels()


def test_a_restore_shows_a_call_made_between_the_copies_of_the_two_databases(cluster, api, site_model, tmp_path):
    site_model.on("Meanwhile.", call("order", label="meanwhile"), "Ordered.")
    conversation, backup = api.preview("Hello."), tmp_path / "site.backup"
    with ThreadPoolExecutor() as pool, live(cluster, "copied-first") as holder:
        with holder.transaction():
            holder.execute("lock table jobs")
            made = pool.submit(cluster.command, "backup", backup)
            eventually(lambda: cluster.platform.rows("select from pg_locks where not granted"))
            assert api.say(conversation, "Meanwhile.")["status"] == "idle"
        assert made.result().returncode == 0, made.result().stderr
    eventually(lambda: not live_rows(cluster, "select from _greenroom.calls"))

    restored = cluster.command("restore", backup, DATABASE_URL=cluster.trials.url)
    assert restored.returncode == 0, restored.stderr
    query = "select transcript_json, memory, error from chat_agent_storedconversation where id = %s"
    ((transcript, memory, error),) = cluster.trials.rows(query, conversation["id"])
    assert [made["args"] for made in json.loads(transcript)["tool_calls"]] == [{"label": "meanwhile"}]
    assert ("tool-return" in memory, "restored from a backup" in error) == (True, True)


def test_a_worker_that_is_told_to_stop_recovers_its_own_turns(cluster, held):
    cluster.live_worker.process.terminate()
    os.kill(cluster.live_worker.pid, signal.SIGCONT)
    cluster.live_worker.process.wait(60)
    cluster.live_worker.start()
    assert not cluster.platform.rows("select from chat_agent_storedconversation where status = 'running'")
    assert held.labels_shown() == held.labels()
