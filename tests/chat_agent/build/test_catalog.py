from typing import get_args

import pytest

from blueprint.common.problems import UsageError
from blueprint.runtime.errors import Rejection, RejectionReason
from chat_agent.build.catalog import ActionCatalog
from chat_agent.build.parts import BLUEPRINT_PARTS
from evals.authoring.build_actions.part import CATALOG
from evals.spec.folder import parse_folder
from tests.support.building import act, applied, draft_of

COLUMN = {"name": "due", "type": "date"}
REFUSED = [
    ("response_shape", ("set_instructions", "[1]"), "one JSON object"),
    ("unknown_action", act("set_instruction", text="Hi"), "Did you mean `set_instructions`?"),
    ("unauthorized_path", act("set_page", name="p"), "may change only"),
    ("unauthorized_path", act("rename_tool", name="get_job", new_name="find_job"), "would change evals"),
    ("missing_kwarg", act("set_instructions"), "`text` is required"),
    ("missing_kwarg", act("set_tool", name="new"), "needs `sql` or `python`"),
    (
        "missing_kwarg",
        act("add_column", table="jobs", column=COLUMN | {"required": True}),
        "Give the column a `default`",
    ),
    ("empty_kwarg", act("set_instructions", text=" "), "cannot be empty"),
    ("unknown_kwarg", act("set_instructions", text="Hi", tone="warm"), "no argument `tone`"),
    ("kwarg_type", act("set_instructions", text=["Hi"]), "type string"),
    ("kwarg_type", act("set_tool", name="t", python="return ("), "Line 1 of the Python"),
    ("kwarg_type", act("set_tool", name="t", sql="select :id"), "nothing gives it"),
    ("kwarg_type", act("create_table", table='a"; drop table jobs; --', columns=[COLUMN]), "cannot name a table"),
    ("variant", act("add_column", table="jobs", column=COLUMN | {"type": "money"}), "'money' is not one of"),
    ("variant", act("add_column", table="job", column=COLUMN), "Did you mean `jobs`?"),
    ("variant", act("set_tool", name="get_job", roles=["boss"]), "no role `boss`"),
    ("variant", act("remove_tool", name="get_job"), "the case “Asks” of the set `status`"),
    ("variant", act("edit_instructions", old="absent"), "once, not 0 times"),
    ("missing_derived_kwarg", act("set_tool", name="t", sql="select :me.id"), "`manager` has no profile"),
    ("missing_derived_kwarg", act("set_tool", name="t", roles=["visitor"], sql="select :me.email"), "public role"),
]


@pytest.mark.parametrize(("reason", "action", "words"), REFUSED)
def test_an_invalid_action_is_refused_with_a_fixed_reason(draft, reason, action, words):
    with pytest.raises(Rejection) as refusal:
        applied(draft, action, scope=("instructions", "data", "roles", "tools"))
    assert refusal.value.reason == reason
    assert words in refusal.value.message


def test_every_reason_is_shown():
    assert {reason for reason, *_ in REFUSED} == set(get_args(RejectionReason))


def test_two_actions_of_one_name_are_refused_when_loaded():
    with pytest.raises(ValueError, match="Two of Build's actions are named `set_instructions`"):
        ActionCatalog([*BLUEPRINT_PARTS, BLUEPRINT_PARTS[0]])


def test_a_scope_limits_what_is_offered():
    assert [offer.name for offer in CATALOG.offers(["pages"], described=True)] == [
        "read_file",
        "set_page",
        "remove_page",
    ]
    assert CATALOG.scope_of(["Tools, data"]) == ("data", "tools")
    with pytest.raises(UsageError, match="Did you mean `tools`"):
        CATALOG.scope_of(["tool"])


def test_descriptions_can_be_left_out_without_losing_an_argument_of_that_name():
    with_them, without = ({each.name: each for each in CATALOG.offers((), described=on)} for on in (True, False))
    assert all(offer.description for offer in with_them.values())
    assert without["set_tool"].description == ""
    assert without["set_tool"].schema["properties"]["description"] == {"type": "string"}
    assert "$ref" not in str(with_them)


def test_setting_an_entry_keeps_what_was_left_out(draft):
    changed = applied(draft, act("set_tool", name="ship_job", description="Ship it.", roles=None))
    assert changed.app.tools["ship_job"] == draft.app.tools["ship_job"].model_copy(update={"description": "Ship it."})
    swapped = applied(changed, act("set_tool", name="ship_job", sql="select :id")).app.tools["ship_job"]
    assert (swapped.python, swapped.roles) == (None, ("manager",))


def test_every_part_of_an_app_can_be_made_and_taken_away_again(draft):
    made = applied(
        draft,
        act("set_role", name="auditor", email="kim@example.com"),
        act("set_notification", name="hello", subject="Hello"),
        act("set_signal", name="ping"),
        act("set_tool", name="count", roles=["auditor"], sql="select count(*) from jobs"),
        act("set_hook", name="greet", table="jobs", after=["insert"], python="signal('ping')"),
        act("set_page", name="all", title="All", roles=["auditor"], blocks=[{"form": "count", "title": None}]),
        act("set_eval_set", set="audit"),
        act("set_case", set="audit", name="Counts", role="auditor", say="How many?", expect=[{"calls": "count"}]),
    )
    folder = parse_folder(made.files)
    assert folder.blueprint.app == made.app
    assert folder.sets["audit"].spec.cases[0].expect[0].calls.tool == "count"
    kinds = {
        "page": "all",
        "hook": "greet",
        "tool": "count",
        "signal": "ping",
        "notification": "hello",
        "role": "auditor",
    }
    removals = [act(f"remove_{kind}", name=name) for kind, name in kinds.items()]
    undone = applied(made, act("remove_eval_set", set="audit"), *removals)
    assert undone.is_empty
    assert undone.files == draft.files


def test_a_rename_is_followed_into_cases_and_keeps_comments(draft):
    renamed = applied(
        draft, act("rename_tool", name="get_job", new_name="find"), act("rename_role", name="client", new_name="buyer")
    )
    before = draft.files["evals/status.yaml"]
    assert renamed.files["evals/status.yaml"] == before.replace("get_job", "find").replace("client", "buyer")
    assert list(parse_folder(renamed.files).blueprint.app.tools) == ["find", "add_job", "ship_job"]
    assert list(CATALOG.callouts(renamed)) == []


def test_renames_are_kept_from_the_start_through_a_reused_name(draft):
    away, anew = act("rename_role", name="client", new_name="buyer"), act("set_role", name="client", email="a@b.co")
    assert applied(draft, away, anew, act("rename_role", name="client", new_name="guest")).renames == {
        ("roles", "client"): "buyer"
    }
    assert applied(draft, away, act("rename_role", name="buyer", new_name="client")).renames == {}


def test_an_old_name_that_a_rename_cannot_follow_is_called_out(draft):
    compares = act("set_tool", name="t", sql="select 1 where :me.role <> 'client'")
    (callout,) = CATALOG.callouts(applied(draft, compares, act("rename_role", name="client", new_name="buyer")))
    assert callout.text == "`client` is now `buyer`, but the old name still stands in the tool `t`."


def test_a_new_role_is_called_out_for_the_tools_that_it_gets_unasked(draft):
    (callout,) = CATALOG.callouts(applied(draft, act("set_role", name="guest")))
    assert callout.text == "The role `guest` gains the tool `get_job`, the tool `add_job`."


def test_a_long_file_is_read_a_page_at_a_time(draft):
    long = applied(draft, act("set_instructions", text="".join(f"Rule {n} is long.\n" for n in range(3000))))
    _, first = CATALOG.apply(long, "read_file", {"path": "app.yaml"})
    line = int(first.rpartition("from_line ")[2].rstrip(".)"))
    _, second = CATALOG.apply(long, "read_file", {"path": "app.yaml", "from_line": line})
    assert long.files["app.yaml"].startswith("\n".join([*first.split("\n")[:-1], *second.split("\n")[:-1]]))


def test_a_wider_reach_over_rows_is_called_out(draft, postgres):
    mine = act("set_tool", name="mine", sql="select id from clients where email = :me.email")
    start = draft_of(postgres, applied(draft, mine).files)
    built = applied(
        start,
        act("rename_tool", name="mine", new_name="all"),
        act("set_tool", name="all", sql="select id from clients"),
        act("set_role", name="client", profile="select 1 as id"),
    )
    assert [(callout.part, callout.is_risky) for callout in CATALOG.callouts(built)] == [
        ("roles", True),
        ("tools", True),
    ]
