"""An edit rewrites only what it changed in `app.yaml`."""

import difflib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from blueprint.spec.folder import EXAMPLE_FOLDER, parse_blueprint
from blueprint.spec.renames import mentions
from blueprint.web.editors.app_file import checked, edited_text
from blueprint.web.editors.migration_names import next_migration

EXAMPLE = (EXAMPLE_FOLDER / "app.yaml").read_text()
COMMENTED = """\
# top
name: Café ☕   # the name
agent:
    max_steps: 12  # the default
roles:
    # who buys
    client:
    "a/b": {public: true}
tools:
    one:
        roles:
        - client  # only them
        sql: select 1  # cheap

    # the second
    two: {sql: select 2}
# end
"""


def read(text):
    return parse_blueprint({"app.yaml": text}).app


def edited(text, change, renames=None):
    data = read(text).as_data()
    change(data)
    result = edited_text(text, read(text), checked(data), renames or {})
    assert read(result) == checked(data)
    return result


def changed_lines(text, change, renames=None):
    lines = difflib.ndiff(text.splitlines(), edited(text, change, renames).splitlines())
    return [line[0] + line[2:] for line in lines if line[0] in "+-"]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda app: app.update(name="Bar"), ["-name: Café ☕   # the name", "+name: Bar   # the name"]),
        (lambda app: app.update(agent={"instructions": "Hi"}), ["+    instructions: Hi"]),
        (lambda app: app["roles"]["client"].update(instructions="no"), ["+      instructions: no"]),
        (lambda app: app["tools"]["one"]["roles"].append("a/b"), ["+        - a/b"]),
        (
            lambda app: app["tools"]["two"].update(sql="select 3"),
            ["-    two: {sql: select 2}", "+    two: {sql: select 3}"],
        ),
        (lambda app: app["tools"].pop("two"), ["-    two: {sql: select 2}"]),
        (lambda app: app.update(signals={"s": {}}), ["+signals:", "+  s: {}"]),
        (
            lambda app: app["tools"]["one"].update(sql="select\n\t1\n"),
            ["-        sql: select 1  # cheap", "+        sql: |  # cheap", "+          select", "+          \t1"],
        ),
    ],
)
def test_comments_and_layout_outlive_an_edit(change, expected):
    assert changed_lines(COMMENTED, change) == expected


def test_a_rename_changes_one_line_for_each_mention():
    lines = changed_lines(
        EXAMPLE, lambda app: mentions.rename(app, "roles", "client", "buyer"), {("roles", "client"): "buyer"}
    )
    assert [line[1:].strip() for line in lines if line[0] == "+"] == [
        "- role: buyer",
        "buyer:",
        "roles: [buyer]",
        "roles: [buyer]",
        'invite(email, "buyer")',
        "roles: [buyer]",
    ]


def test_windows_line_endings_are_kept():
    text = "\ufeff" + COMMENTED.replace("\n", "\r\n")
    assert edited(text, lambda app: app.update(name="Bar")) == text.replace("Café ☕", "Bar")


def test_an_edit_does_not_spread_through_an_anchor():
    text = "# top\nname: A\nroles: {r: {}}\ntools:\n  one: &t\n    sql: select 1\n  two: *t\n"
    result = edited(text, lambda app: app["tools"]["one"].update(sql="select 2"))
    assert (read(result).tools["two"].sql, result[:6]) == ("select 1", "# top\n")


ANCHORED = """\
name: A  # 1
tools:
  one: &tool  # 2
    description: First
    roles: &both [r, s]  # 3
    sql: select 1  # 4
  two:
    <<: *tool
    description: Second  # 5
  three: {roles: *both, sql: select 3}  # 6
roles:
  r: &user {user: {email: a@example.com}}  # 7
  s: *user  # 8
"""


@pytest.mark.parametrize(
    ("change", "lost", "kept"),
    [
        (lambda app: app["tools"]["one"].update(sql="select 2"), "", "*both"),
        (lambda app: app["tools"]["one"].update(roles=["r"]), "", "*user"),
        (lambda app: app["roles"]["r"].update(instructions="Hi"), "", "<<: *tool"),
        (lambda app: app["tools"]["two"].update(sql=None, python="return 1"), "", "*both"),
        (lambda app: app["tools"].pop("one"), "234", "*user"),
    ],
)
def test_only_the_aliases_that_an_edit_would_reach_are_spelled_out(change, lost, kept):
    result = edited(ANCHORED, change)
    assert "".join(number for number in "12345678" if f"# {number}" not in result) == lost
    assert kept in result


@settings(max_examples=25)
@given(st.text(st.sampled_from("a #:-'\"\n\t{é\u2028\x85"), max_size=12), st.permutations(range(4)), st.integers(0, 4))
def test_any_text_and_any_order_are_patched_in_place(text, order, kept):
    def change(app):
        examples = app["agent"]["examples"]
        app["agent"]["examples"] = [examples[index] for index in order[:kept]] + examples[4:]
        app["tools"]["get_job"]["description"] = app["notifications"]["new_job"]["body"] = text.replace("{{", "")

    result = edited(EXAMPLE, change)
    assert EXAMPLE[EXAMPLE.index("  open_job:") : EXAMPLE.index("  new_job:\n")] in result


@pytest.mark.parametrize(
    ("last", "expected"),
    [
        ("9_print_shop.sql", "10_add_notes.sql"),
        ("0007_init.sql", "0008_add_notes.sql"),
        ("01-first-tables.sql", "02-add-notes.sql"),
        ("V2.1__init.sql", "V2.2__add_notes.sql"),
        ("003_init.up.sql", "004_add_notes.up.sql"),
        ("1_2fa.sql", "2_add_notes.sql"),
        ("1.sql", "2_add_notes.sql"),
        ("2024-01-05-init.sql", "2024-01-06-add-notes.sql"),
        ("29990101000000_init/migration.sql", "29990101000001_add_notes/migration.sql"),
        ("schema.sql", "schema_2_add_notes.sql"),
    ],
)
def test_the_next_migration_follows_the_folders_style(last, expected):
    assert next_migration([f"migrations/{last}"], "Add notes!") == f"migrations/{expected}"
