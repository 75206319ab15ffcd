"""The review names what a diff does not make plain."""

from chat_agent.build.proof import prove
from evals.authoring.build_actions.part import CATALOG
from tests.support.apps import app_files
from tests.support.building import act, applied, draft_of

OWNED = app_files(
    tools={"report": {"roles": ["manager"], "as_owner": True, "sql": "select count(*) from jobs"}},
    pages={"all": {"title": "All", "roles": ["manager"], "as_owner": True, "blocks": [{"table": "select 1"}]}},
)


def said(draft, *actions):
    return [(each.part, each.is_risky, each.text) for each in CATALOG.callouts(applied(draft, *actions))]


def test_each_changed_setting_is_named(draft):
    steps, zone, name = said(draft, act("set_settings", max_steps=200, timezone="Asia/Tokyo", name="Store"))
    assert (steps[1], "from 12 to 200" in steps[2]) == (True, True)
    assert "from UTC to Asia/Tokyo" in zone[2]
    assert "“Store”" in name[2]


def test_a_change_to_what_sees_every_row_is_risky(postgres):
    draft = draft_of(postgres, OWNED)
    for part, action, words in [
        ("tools", act("set_tool", name="report", sql="select * from clients"), "its code changes"),
        ("tools", act("set_tool", name="report", roles=["manager", "client"]), "now for `client`, `manager`"),
        ("pages", act("set_page", name="all", blocks=[{"table": "select * from clients"}]), "its code changes"),
        ("pages", act("set_page", name="all", roles=["visitor"]), "now for `visitor`"),
    ]:
        assert [(risky, words in text) for own, risky, text in said(draft, action) if own == part] == [(True, True)]
    harmless = (
        act("set_tool", name="report", description="Counts."),
        act("rename_role", name="manager", new_name="boss"),
    )
    assert [text for _, _, text in said(draft, *harmless) if "as_owner" in text] == []


def test_a_name_that_is_never_defined_keeps_a_draft_from_landing(draft, throwaways):
    (problem,) = prove(
        applied(draft, act("set_tool", name="t", python="return json.dumps(1)")), CATALOG, throwaways
    ).problems
    assert "`import json`" in problem
