"""Renames: who is who across versions, what follows in a set, what is certain, and what is left to mend."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from blueprint.common.text import closest
from blueprint.spec.folder import parse_blueprint
from blueprint.spec.models import AppFile, Migration
from blueprint.spec.renames import mentions
from blueprint.spec.renames.detecting import certain_renames
from blueprint.spec.renames.leftovers import Passage, database_passages, places_holding
from blueprint.spec.renames.names import Names, Renaming, renaming_between
from evals.results.renames import renamed_files
from tests.support.apps import app_files

SHOP = parse_blueprint(app_files()).app
SET = """\
# Jobs.
cases:
  - name: A client asks  # about get_job
    role: client  # Dana
    turns:
      - say: Where is it?
        expect:
          - calls: get_job  # at least
          - calls:
              tool: get_job
              args:
                # The seed's.
                id: 1042

    expect:
      - not_calls: {tool: get_job, args: {id: 7}}
      - not_calls: {tool: ship_job, args: {id: 1.10}}
      - ends_like:
          calls:
            - {tool: get_job, args: {id: 1042}}  # reads only
      - sends: job_shipped
      - not_sends: {kind: hook_notify, name: job_shipped}
      - not_sends: job_changed
      - not_sends: {kind: invite, name: client, args: {role: client}}
      - not_sends: {args: {role: client}}
      - sends: {name: job_shipped, args: {role: client}}
"""


def shop(*renames, **changes):
    data = SHOP.as_data()
    for rename in renames:
        mentions.rename(data, *rename)
    for section, entries in changes.items():
        data[section] = {name: entry for name, entry in (data[section] | entries).items() if entry is not None}
    return AppFile.parse(data)


def test_every_place_in_a_set_follows_and_its_comments_stay():
    names = {
        ("roles", "client"): "buyer",
        ("tools", "get_job"): "find",
        ("tools", "get_job", "parameters", "id"): "number",
        ("notifications", "job_shipped"): "gone",
        ("signals", "job_changed"): "moved",
    }
    expected = SET
    for old, new in [
        (": get_job", ": find"),
        ("id: 1042", "number: 1042"),
        ("id: 7", "number: 7"),
        (": client", ": buyer"),
        ("job_shipped", "gone"),
        ("job_changed", "moved"),
        ("gone, args: {role: buyer}", "gone, args: {role: client}"),
    ]:
        expected = expected.replace(old, new)
    assert renamed_files({"evals/a.yaml": SET}, Renaming(SHOP, SHOP, names)) == {"evals/a.yaml": expected}


def test_a_ban_on_a_name_that_two_things_shared_still_bans_both():
    app, text = shop(signals={"job_shipped": {}}), "cases:\n  - role: client\n    say: Hi\n    expect:\n"
    renaming = Renaming(app, app, {("notifications", "job_shipped"): "gone"})
    (renamed,) = renamed_files({"evals/a.yaml": text + "      - not_sends: job_shipped\n"}, renaming).values()
    assert renamed == text + "      - not_sends: gone\n      - not_sends: job_shipped\n"


NAME = st.sampled_from("abcd")
STEP = st.tuples(st.sampled_from(["rename", "rename", "add", "delete", "restore"]), NAME, NAME, st.integers(0, 20))


@given(st.lists(STEP, max_size=10))
def test_between_any_two_versions_a_role_is_followed_and_never_becomes_another_that_was_there(steps):
    """Each role's instructions say which it is."""
    versions = [({"a": "0", "b": "00"}, Names())]

    def app_of(roles):
        return AppFile.parse({"name": "A", "roles": {name: {"instructions": who} for name, who in roles.items()}})

    for number, (verb, name, other, earlier) in enumerate(steps, 2):
        roles, names = versions[-1]
        if verb == "rename" and name in roles and other not in roles:
            roles = {other if each == name else each: who for each, who in roles.items()}
            names = names.after({("roles", name): other}, number)
        elif verb == "add" and name not in roles:
            # One that is added under a deleted role's name is that role again.
            known = (old[each] for old, was in versions for each in old if _same(was, each, names, name))
            roles = roles | {name: next(known, str(number))}
        elif verb == "delete" and len(roles) > 1:
            roles = {each: who for each, who in roles.items() if each != name}
        elif verb == "restore":
            roles, was = versions[earlier % len(versions)]
            names = names.back_to(was, app_of(roles), number)
        versions.append((roles, names))
    for before, earlier in versions:
        after, later = versions[-1]
        renaming = renaming_between(app_of(before), earlier, app_of(after), later)
        for name, who in before.items():
            found = after.get(renaming.name("roles", name))
            assert found == who if who in after.values() else found not in before.values()


def _same(earlier, old, later, new):
    return earlier.renames_to(later).get(("roles", old), old) == new


BUYER, FIND = ("roles", "client", "buyer"), ("tools", "get_job", "find")
GET_JOB, SHIP_JOB = (SHOP.tools[name].as_data() for name in ("get_job", "ship_job"))


@pytest.mark.parametrize(
    "renames",
    [
        [BUYER],
        [BUYER, FIND],
        [("roles", "manager", "boss"), ("tools", "ship_job", "send"), ("notifications", "job_shipped", "gone")],
        [("signals", "job_changed", "moved")],
    ],
)
def test_an_entry_that_only_changed_its_name_is_a_certain_rename(renames):
    assert certain_renames(SHOP, shop(*renames)) == {(section, old): new for section, old, new in renames}


def test_a_parameter_is_renamed_only_if_its_tool_does_the_same():
    renamed = {"parameters": {"job": "integer"}, "sql": GET_JOB["sql"].replace(":id", ":job")}
    assert certain_renames(SHOP, shop(tools={"get_job": renamed})) == {("tools", "get_job", "parameters", "id"): "job"}
    assert certain_renames(SHOP, shop(tools={"get_job": renamed | {"sql": "select :job"}})) == {}


@pytest.mark.parametrize(
    "after",
    [
        shop(BUYER, roles={"buyer": {"instructions": "Other"}}),
        shop(BUYER, roles={"twin": SHOP.roles["client"].as_data()}),
        shop(BUYER, tools={"ship_job": SHIP_JOB | {"roles": ["manager", "buyer"]}}),
        shop(BUYER, tools={"wipe": {"roles": ["buyer"], "sql": "delete from jobs"}}),
        shop(FIND, tools={"find": GET_JOB | {"sql": "select :id"}}),
    ],
)
def test_anything_less_is_not(after):
    assert certain_renames(SHOP, after) == {}


@pytest.mark.parametrize(
    ("path", "language", "text", "holds"),
    [
        (("roles", "client"), "sql", "select 1 where :me.role = 'client'", True),
        (("roles", "client"), "sql", "select 1 where kind = 'client'", False),
        (("roles", "client"), "python", 'return me["role"] in ["client"]', True),
        (("roles", "client"), "python", 'return me["role"], row["client"]', False),
        (("roles", "client"), "prose", "Be kind to the client.", False),
        (("roles", "client"), "prose", "The client role may not ship.", True),
        (("tools", "get_job"), "prose", "First get_job, then answer.", True),
        (("tools", "get_job"), "prose", "First get_jobs.", False),
        (("tools", "search"), "prose", "Never search the web.", False),
        (("tools", "search"), "prose", "Use search first.", True),
        (("signals", "moved"), "python", 'name = "moved"\nsignal(name)', True),
        (("tools", "it", "parameters", "id"), "python", "id = int(id)", True),
        (("tools", "it", "parameters", "id"), "python", 'id = job\nreturn sql("select :id", id=id)', False),
    ],
)
def test_an_old_name_is_listed_only_where_it_is_used_as_that_name(path, language, text, holds):
    assert places_holding(path, [Passage("here", text, language, "it")]) == ["here"] * holds


def test_a_policy_is_listed_until_a_later_migration_mends_it():
    made = Migration("1.sql", "create policy Bosses on public.jobs using (auth.jwt() ->> 'app_role' = 'manager');")
    for mending, places in [
        ("", ["the policy `bosses` on `jobs`"]),
        ("alter policy bosses on jobs using (auth.jwt() ->> 'app_role' = 'boss')", []),
        ("drop policy if exists bosses on jobs", []),
    ]:
        assert places_holding(("roles", "manager"), database_passages((made, Migration("2.sql", mending)))) == places


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("get_job", None), ("cancel_order", None), ("order_jbo", "order_job"), ("orderjob", "order_job")],
)
def test_only_a_name_that_is_really_close_is_suggested(typed, meant):
    assert closest(typed, ["order_job", "create_order", "ship_job"]) == meant
