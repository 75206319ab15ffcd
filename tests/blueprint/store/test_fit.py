"""What does not fit is listed when it lands, and holds publishing."""

import dataclasses

from blueprint.runtime.live.migration_ledger import Applied
from blueprint.spec.models import Migration
from blueprint.store.live_upgrade import reopen_migrations
from blueprint.store.models import LiveDatabase
from tests.support.apps import app_files, python
from tests.support.builder import Builder

FIRST = app_files()
RENAME = "alter table jobs rename status to state;"
GET_JOB = 'In the SQL of the tool get_job: Line 1: column "status" does not exist.'


def publish(api, **body):
    return api.request("POST", "/apps/shop/publish", json=body)


def test_a_migration_that_breaks_tools_is_listed_until_mended_and_holds_publishing(api):
    assert api.push(FIRST)["notes"] == []
    builder = Builder(api)
    saved = builder.post("blueprint/data/migrations/new/", {"version": 1, "name": "state", "sql": RENAME}).words
    assert ("Publishing is held until it is mended." in saved, GET_JOB in saved) == (True, True)
    elsewhere = builder.get("versions/")
    assert GET_JOB in elsewhere.words
    assert "/blueprint/tools/get_job/edit/" in elsewhere.text

    # As a version is that landed before there was a check.
    api.app.versions.update(fit_json=None)
    held = publish(api)
    assert (held.status_code, len(held.json()["misfits"]), api.app.published.number) == (409, 2, 1)
    page = builder.get("versions/publish/").words
    assert ("Publishing is held" in page, "Ready to publish" in page, page.count(GET_JOB)) == (True, False, 1)

    assert publish(api, override_reason="Nobody uses it").status_code == 200
    assert "`get_job`" in api.app.published.publications.get().overridden[0]
    mended = {name: text for name, text in api.app.latest.files.items() if name != "app.yaml"}
    mended["app.yaml"] = FIRST["app.yaml"].replace("status", "state")
    assert api.push(mended)["notes"] == []
    assert "does not fit" not in builder.get("versions/").words
    assert publish(api).status_code == 200

    restored = builder.post("versions/1/restore/", {"seen": 3}).words
    assert ("Some of v4 does not fit" in restored, GET_JOB in restored) == (True, True)


def test_a_first_version_is_published_and_what_does_not_fit_is_listed(api):
    (note,) = api.push(app_files(tools={"today": python("return datetime.date.today()")}))["notes"]
    assert "`import datetime`" in note
    assert api.app.published.number == 1
    assert "Your app’s users are on this version" in Builder(api).get("versions/publish/").words


def test_a_migration_recorded_as_stopped_after_its_enum_value_is_reopened(api):

    add, file = "alter type job_status add value 'lost';", "migrations/3_lost.sql"
    api.push(FIRST)
    api.push(FIRST | {file: f"{add} update jobs set status = 'lost';"})
    entry = Applied(file, 1, Migration(file, add).digest, is_whole=False)
    with api.live_connection() as connection:
        connection.execute(add)
        connection.execute("insert into _greenroom.migrations values (%s, %s, %s, %s)", dataclasses.astuple(entry))
    entries = [*api.app.applied_migrations().values(), entry]
    LiveDatabase.objects.filter(app=api.app).update(applied_json=list(map(dataclasses.asdict, entries)))

    reopen_migrations()
    api.push(FIRST | {file: f"update jobs set note = 'x'; {add} update jobs set status = 'lost';"})
    assert publish(api).status_code == 200
    assert api.live_rows("select note, status from jobs") == [{"note": "x", "status": "lost"}]
