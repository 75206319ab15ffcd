"""One site as separate processes: used, watched, backed up, and then restored onto another server."""

import json
import stat
import zipfile
from types import SimpleNamespace

import pytest
import requests
from prometheus_client.parser import text_string_to_metric_families

from blueprint.services.shared import free_port
from tests.support.apps import app_files, case, python
from tests.support.cluster import cluster_servers
from tests.support.command_line import eventually
from tests.support.mail import MailServer
from tests.support.scripted_model import ScriptedModel, call, echo
from tests.support.site import Session

pytestmark = pytest.mark.slow
METRICS = {"Authorization": "Bearer the metrics token", "Host": "web.internal"}
# The check's function names no schema, which a plain pg_restore trips over, and it tells who loads the rows.
SQL = """
create extension pg_trgm;
create index on jobs using gin (note gin_trgm_ops);
create function is_the_app() returns boolean language sql as $$ select session_user ^@ 'greenroom_' $$;
create function may_load() returns boolean language plpgsql as $$ begin return is_the_app(); end $$;
alter table jobs add check (may_load());
create policy own on jobs to authenticated using (auth.uid() is not null);
"""
APP = app_files(
    SQL,
    sets={"a": {"cases": [case("Hi", {"contains": "OK"})]}, "stuck": {"cases": [case("Stuck", {"contains": "OK"})]}},
    tools={"look": python("return [len(secret('sms')), sql('select id from jobs order by id')]")},
    hooks={
        "tell": {"table": "jobs", "after": ["insert"], "python": "notify('job_shipped', to='a@b.io', job=new['id'])"}
    },
)


@pytest.fixture(scope="module")
def used(tmp_path_factory):
    """The site has stopped. It was backed up with a run under way, and a mail waiting for a mail server."""
    folder = tmp_path_factory.mktemp("hosted")
    token = {"GREENROOM_METRICS_TOKEN": "the metrics token"}
    with (
        ScriptedModel() as model,
        cluster_servers(folder, model.environment | token, is_migrated=False) as site,
    ):
        model.on("Stuck", model.never_answers)
        model.on("Add.", call("add_job"), "Added.")
        model.on("Look.", call("look"), echo)
        port = site.url.rpartition(":")[2]
        processes = [site.add("web", "--port", port), site.add("worker"), site.add("scheduler")]
        api, builder = site.api(), Session()
        link = site.command("link", "builder@example.com", "--operator").stdout.strip()
        site.wait_until_ready()
        api.push(APP)
        builder.get(link)
        builder.submit(f"{site.url}/w/builder/shop/secrets/new/", name="sms", live_value="0123456789")
        run = api.run("shop", "a")
        api.preview("Add.")
        stuck = api.start("shop", "stuck")
        eventually(lambda: b"Stuck" in model.requests[-1].body)
        eventually(lambda: site.platform.rows("select 1 from site_fact where name = 'last round'"))
        scrapes = [requests.get(f"{site.url}/metrics", headers=sent) for sent in (METRICS, {}, {"Authorization": "x"})]
        backup = folder / "site.backup"
        done = site.command("backup", backup)
        assert done.returncode == 0, done.stderr
        statuses = [process.stop() for process in processes]
        yield SimpleNamespace(**locals())


def test_each_process_stops_cleanly_and_logs_json_with_no_way_in(used):
    web, worker, scheduler = (process.lines() for process in used.processes)
    assert used.statuses == [0, 0, 0]
    assert [line["status"] for line in web if line.get("path") == "/accounts/link/[secret]"] == [302]
    assert used.link.rpartition("/")[2] not in json.dumps(web)
    assert any(line["logger"].startswith("gunicorn") for line in web)
    assert len({line["pid"] for line in worker if "Working on" in line["message"]}) == 2
    assert {line["level"] for line in scheduler} == {"info"}
    assert used.site.platform.rows("select is_operator from accounts_user") == [(True,)]


def test_metrics_tell_of_the_whole_site_to_whoever_has_the_token(used):
    assert [scrape.status_code for scrape in used.scrapes] == [200, 404, 404]
    families = text_string_to_metric_families(used.scrapes[0].text)
    found = {(each.name[10:], *each.labels.values()): each.value for family in families for each in family.samples}
    ones = [("runs", "passed"), ("runs", "running"), ("workers", "evals"), ("workers", "live")]
    ones += [("deliveries", "waiting"), ("throwaway_databases",), ("work_running", "trial")]
    assert {key: found[key] for key in ones} == dict.fromkeys(ones, 1)
    assert found["work_queued", "trial"] == found["work_oldest_wait_seconds", "trial"] == 0
    assert min(found[("scheduler_last_round_timestamp_seconds",)], found[("delivery_oldest_wait_seconds",)]) > 0
    assert not any(value for key, value in found.items() if key[0] == "unreadable")


def test_a_process_refuses_a_missing_or_different_key(used):
    missing = used.site.command("web", "--port", free_port(), GREENROOM_SIGNING_KEY="")
    different = used.site.command("scheduler", GREENROOM_ENCRYPTION_KEY="another key")
    assert (missing.returncode, "GREENROOM_SIGNING_KEY is not set" in missing.stderr) == (2, True)
    assert (different.returncode, "not the key that this database" in different.stderr) == (2, True)


def rewritten(backup, path, change):
    with zipfile.ZipFile(backup) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return path


def test_restore_refuses_what_it_cannot_do_whole(used, tmp_path):
    site, whole = used.site, used.backup.read_bytes()
    (damaged := tmp_path / "damaged").write_bytes(whole[:5000] + bytes([whole[5000] ^ 1]) + whole[5001:])
    newer = rewritten(used.backup, tmp_path / "newer", lambda _, data: data.replace(b'"format": 1', b'"format": 2'))
    broken = rewritten(used.backup, tmp_path / "broken", lambda name, data: data[:900] if "live/" in name else data)
    fresh = {"DATABASE_URL": site.trials.url}
    for file, environment, status, reason in [
        (damaged, fresh, 2, "is damaged"),
        (newer, fresh, 2, "a newer Greenroom"),
        (used.backup, fresh | {"GREENROOM_ENCRYPTION_KEY": "another key"}, 2, "another encryption key"),
        (used.backup, {}, 2, "not empty"),
        (broken, fresh, 3, "--without builder/shop"),
    ]:
        done = site.command("restore", file, **environment)
        assert (done.returncode, reason in done.stderr) == (status, True), done.stderr
    assert site.trials.rows("select tablename from pg_tables where schemaname = 'public'") == []
    assert site.trials.rows("select rolname from pg_roles where rolname ^@ 'greenroom_live'") == []


def test_a_restored_site_works_and_repeats_nothing(used):
    site, api = used.site, used.api
    assert stat.S_IMODE(used.backup.stat().st_mode) == 0o600
    assert site.environment["GREENROOM_ENCRYPTION_KEY"].encode() not in used.backup.read_bytes()
    site.platform.stop()
    site.platform = site.trials
    with MailServer() as mail:
        site.environment |= {"DATABASE_URL": site.trials.url, "EMAIL_URL": mail.url}
        # As a restore that was killed leaves it.
        site.platform.rows("create table site_fact (name text primary key, value text); create table half ()")
        site.platform.rows("insert into site_fact values ('restoring', '[]')")
        assert "did not finish" in site.command("token", "builder@example.com").stderr
        done = site.command("restore", used.backup)
        assert done.returncode == 0, done.stderr
        site.add("web", "--port", used.port)
        # It looks only once, so that the turns and the mail below also prove that the broker wakes it.
        site.add("worker", "--queue", "live", LOOK_AGAIN=3600)
        eventually(lambda: site.platform.rows("select 1 from blueprint_worker"))
        eventually(lambda: "Booting" in site.processes[-2].log.read_text())

        assert api.get(f"/runs/{used.run['id']}") == used.run
        stuck = api.get(f"/runs/{used.stuck['id']}")
        assert (stuck["status"], "restored" in stuck["error"]) == ("error", True)
        assert api.preview("Look.")["tool_calls"][0]["result"] == [10, [{"id": 1042}, {"id": 1043}]]
        api.preview("Add.")
        assert [message["subject"] for message in eventually(lambda: mail.to("a@b.io"))] == ["Job 1044 has shipped"]
        assert "the site was restored" in used.builder.get(f"{site.url}/w/builder/shop/executions/deliveries/").text
        assert site.platform.rows("select count(*) from delivery_delivery where status = 'failed'") == [(1,)]
