"""A rename, by each way of changing an app, and all that follows it."""

import re

import pytest

from blueprint.delivery import outbox
from blueprint.spec.folder import write_folder
from chat_agent.build.chat.drafts import record_calls, start_chat
from chat_agent.build.chat.landing import land
from evals.store.queueing import CannotRun, require_fit
from tests.support.apps import DANA, app_files, python
from tests.support.builder import Builder
from tests.support.building import act
from tests.support.command_line import eventually, remote
from tests.support.history import bring_back, newest
from tests.support.site import Session

SET = """\
cases:
  # Kept.
  - role: client
    say: Hello
    expect:
      - not_calls: {tool: get_job, args: {id: 7}}
      - not_sends: job_changed
"""
TOOLS = {"act": python('invite("new@example.com", "client")\nsignal("job_changed")')}
FILES = app_files(sets={"hello": SET}, tools=TOOLS)


@pytest.fixture
def builder(api, model):
    model.on("Hello", "Hi")
    builder = Builder(api, FILES)
    builder.app.users.create(email="kim@example.com", role="client")
    builder.app.users.create(email="lee@example.com", role="manager")
    return builder


def rename(builder, kind, old, new):
    answer = builder.edit(f"{kind}/{old}/edit").send(name=new)
    assert answer.was_saved
    return answer


def published_roles(builder):
    """Kim's and Lee's."""
    assert builder.api.request("POST", "/apps/shop/publish", json={}).status_code == 200
    return list(builder.app.users.filter(email__regex="^(kim|lee)@").values_list("role", flat=True))


def restore(builder, number):
    assert builder.open(f"versions/{number}/restore/").send().was_saved


def test_sets_follow_the_editors_and_restore_and_their_runs_compare(builder, api):
    first = api.run("shop", "hello")
    rename(builder, "roles", "client", "buyer")
    rename(builder, "outbound/signals", "job_changed", "moved")
    builder.edit("tools/get_job/edit").send({"parameters.0.name": "job"}, name="find_job")
    renamed = SET.replace("client", "buyer").replace("job_changed", "moved").replace("get_job", "find_job")
    assert builder.files["evals/hello.yaml"] == renamed.replace("id:", "job:")
    assert builder.spec.tools["find_job"].sql.endswith("where id = :job")
    comparison = api.get(f"/runs/{api.run('shop', 'hello')['id']}/compare")
    assert ([case["change"] for case in comparison["cases"]], comparison["notes"]) == (["same"], [])
    assert "before a rename" in api.request("POST", f"/runs/{first['id']}/rescore").text

    assert published_roles(builder) == ["buyer", "manager"]
    assert "the role buyer to client" in builder.open("versions/1/restore/").text
    restore(builder, 1)
    assert builder.files == FILES
    assert builder.app.users.get(email="kim@example.com").role == "buyer"
    assert published_roles(builder) == ["client", "manager"]


def test_an_old_name_is_listed_until_it_is_mended(builder):
    builder.edit("tools/ship_job/edit").send({"parameters.0.name": "job"})
    assert "id is now job, but the old name still stands in the tool ship_job" in builder.edit("roles").text
    assert "A rename is not finished" not in builder.edit("tools/ship_job/edit").send(code="return job").text


def test_a_set_that_comes_back_with_an_old_name_is_told_the_new_one(builder):

    stored = builder.app.eval_sets.get()
    spec = stored.spec
    rename(builder, "tools", "get_job", "look_up")
    with pytest.raises(CannotRun, match=r"There is no tool `get_job`. It was renamed to `look_up`.$"):
        require_fit(stored, spec, builder.app.latest)


def test_people_conversations_and_webhooks_follow_at_publishing(builder, api, mail, web, monkeypatch):

    builder.open("webhooks/").send(url=web.url, signal="job_changed")
    links = {}
    for address in ("ann@example.com", "bo@example.com"):
        api.session().submit(api.page_url("users/"), email=address, role="client")
        message = eventually(lambda address=address: mail.to(address))[-1]
        links[address] = re.search(r"http\S+", message.get_content()).group()
    ann = Session()
    conversation = ann.submit(ann.submit(links["ann@example.com"]).url, say="Hello").url
    preview = api.preview("Hello")
    with monkeypatch.context() as patch, outbox.sending(builder.app.published) as running:
        patch.setattr(outbox, "enqueue", lambda *_: 1 / 0)
        running.call_tool("act", {}, DANA)

    for old, new in [("client", "spare"), ("manager", "client"), ("spare", "manager")]:
        rename(builder, "roles", old, new)
    rename(builder, "outbound/signals", "job_changed", "moved")
    assert builder.app.conversations.get(pk=preview["id"]).role == "manager"
    page = builder.open("versions/publish/").text
    assert "The role client is now manager. Its 2 users and 1 invite follow" in page
    assert "The signal job_changed is now moved, and goes to its 1 webhook" in page
    assert "locked out" not in page
    assert published_roles(builder) == ["manager", "client"]

    with outbox.sending(builder.app.published) as running:
        running.relay()
    assert builder.app.entry_links.get(email="new@example.com").role == "manager"
    eventually(lambda: web.requests)
    assert builder.app.webhooks.get().signal == "moved"
    assert ann.get(conversation).status_code == 200
    Session().submit(links["bo@example.com"])
    assert builder.app.users.get(email="bo@example.com").role == "manager"


def test_nobody_gets_another_roles_access_when_a_name_is_reused(builder):
    rename(builder, "roles", "manager", "boss")
    builder.edit("roles/new").send(name="manager")
    assert published_roles(builder) == ["client", "boss"]
    builder.app.users.filter(email="kim@example.com").update(role="manager")
    restore(builder, 1)
    assert "manager is another role in v4, so 1 user in it will be locked out" in builder.open("versions/publish/").text
    assert published_roles(builder) == ["manager (since v2)", "manager"]
    restore(builder, 3)
    assert published_roles(builder) == ["manager", "boss"]


def test_a_push_carries_only_a_certain_rename(builder, api):
    app_file = FILES["app.yaml"].replace("  client:", "  buyer:").replace('"client"', '"buyer"')
    notes = api.push(FILES | {"app.yaml": app_file}, slug="shop")["notes"]
    assert "Renamed the role `client` to `buyer`" in notes[0]
    assert builder.files["evals/hello.yaml"] == SET.replace("client", "buyer")
    assert published_roles(builder) == ["buyer", "manager"]

    builder.edit("roles/buyer/edit").send(instructions="Changed since.")
    api.push({file: text for file, text in FILES.items() if "evals" not in file}, slug="shop")
    assert builder.files == FILES
    assert published_roles(builder) == ["client", "manager"]

    api.push(FILES | {"app.yaml": FILES["app.yaml"].replace("manager", "boss").replace("lee@", "al@")}, slug="shop")
    assert "has no role manager, so 1 user" in builder.open("versions/publish/").text
    rename(builder, "roles", "boss", "manager")
    assert published_roles(builder) == ["client", "manager"]


def test_users_follow_build_and_rows_and_policies_with_the_name_are_listed(builder, api):

    sql = """update jobs set note = 'manager'; create policy bosses on jobs
    using (current_setting('request.jwt.claims', true)::json ->> 'app_role' = 'manager');"""
    api.push(FILES | {"migrations/3_roles.sql": sql}, slug="shop")
    published_roles(builder)
    renaming = act("rename_role", name="manager", new_name="boss")
    chat = record_calls(start_chat(builder.app, api.member.user, "A rename"), [renaming])
    land(chat, api.member.user, seen=chat.review.digest, accepted=["roles"])
    page = builder.open("versions/publish/").text
    assert "the old name still stands in the policy bosses on jobs" in page
    assert "jobs.note is manager in 1 live row" in page
    assert published_roles(builder) == ["client", "boss"]


def test_a_set_that_is_brought_back_follows_the_renames_made_since(builder, api):
    api.push(FILES | {"evals/hello.yaml": "cases: [{role: client, say: Bye, expect: [contains: x]}]"})
    overwritten = newest(builder)
    rename(builder, "tools", "get_job", "look_up")
    bring_back(builder, overwritten)
    assert builder.app.eval_sets.get().revision.source == SET.replace("get_job", "look_up")


def test_a_form_from_before_a_parameters_rename_takes_the_sets_back_with_it(builder):
    stale = builder.edit("tools/get_job/edit")
    builder.edit("tools/get_job/edit").send({"parameters.0.name": "job"})
    refused = stale.send(description="Mine.")
    assert refused.send().was_saved
    assert (list(builder.spec.tools["get_job"].parameters), builder.files["evals/hello.yaml"]) == (["id"], SET)


def test_a_pushed_rename_is_no_loss_and_hides_none(builder, api, tmp_path):
    write_folder(tmp_path / "app", FILES | {"app.yaml": FILES["app.yaml"].replace("get_job", "look_up")})
    pushed = remote(api, "push", tmp_path / "app")
    assert (pushed.returncode, "Overwrote" in pushed.stdout) == (0, False), pushed.stderr
    assert builder.files["evals/hello.yaml"] == SET.replace("get_job", "look_up")

    api.push(FILES | {"evals/hello.yaml": "repeat: 2\n" + SET})
    assert builder.app.set_changes.first().summary == [
        "Trials in a run change from 1 to 2.",
        "It follows a rename: the tool `look_up` to `get_job`.",
    ]
    (tmp_path / "app/evals/hello.yaml").write_text(SET.replace("get_job", "mistyped"))
    refused = remote(api, "push", tmp_path / "app")
    assert (refused.returncode, "There is no tool `mistyped`" in refused.stderr) == (2, True)
