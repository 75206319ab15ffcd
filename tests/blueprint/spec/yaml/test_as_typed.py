"""YAML as people type, paste and save it: read as the clean file is, or refused or warned of by line and cause."""

import json
import os

import pytest

from blueprint.common.problems import InvalidFiles
from blueprint.spec.folder import write_folder
from blueprint.spec.yaml.reader import read_yaml
from evals.spec.folder import load_folder, parse_folder
from tests.support.apps import app_files

SET = """\
name: Olá
cases:
  - role: client
    say: Where is it?
    expect:
      - contains: printing
"""


def with_set(text):
    return app_files() | {"evals/a.yaml": text}


def refusals(read, source):
    with pytest.raises(InvalidFiles) as raised:
        read(source)
    return [str(problem) for problem in raised.value.problems]


def saved(folder, data, name="evals/a.yaml"):
    write_folder(folder, app_files() | {name: ""})
    (folder / name).write_bytes(data)
    return folder


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff\ufeff" + SET,
        SET.replace("cases", "\ufeffcases"),
        SET.replace("\n", "\r"),
        SET.replace("\n", "  \r\n") + "\x1a",
        SET.replace(": ", ":\t"),
        f"```yaml\n{SET}```\n",
        f"%YAML 1.2\n---\n{SET}...\n---\n",
        SET.replace("it?", "it?  # 2 tries").replace("printing", "!!str printing # as told"),
        SET.replace("- role: client", "- <<: {role: client}"),
        SET.replace("contains: printing", "{contains: printing}").replace("role:", "role :"),
    ],
)
def test_these_read_as_the_clean_file_does(text):
    folder = parse_folder(with_set(text))
    assert folder.sets["a"].spec == parse_folder(with_set(SET)).sets["a"].spec
    assert folder.warnings == []


@pytest.mark.parametrize(
    ("clean", "typed", "line", "cause"),
    [
        ("    say", "\tsay", 4, "`<tab>say: Where is it?`"),
        ("    say", "\u00a0\u00a0\u00a0\u00a0say", 4, "no-break space"),
        ("  ", "\u00a0 ", 3, "no-break space"),
        ("say", "s\u200bay", 4, "zero width space"),
        ("say: ", "say:\u00a0", 4, "no-break space"),
        ("say: ", "say:", 4, "`say:Where is it?`"),
        ("role: ", "role:", 4, "after `- role:client`"),
        ("name: ", "name：", 2, "after `name：Olá`"),
        ("contains: ", "contains:", 6, "`contains: printing`"),
        ("contains: ", "contains：", 6, "`contains: printing`"),
        ("- role", "-role", 4, "after `-role: client`"),
        ("- contains", "-contains", 5, "a plain `-` and a space"),
        ("- contains", "– contains", 5, "a plain `-` and a space"),
        ("printing", "a: b", 6, "`- contains: a: b`"),
        ("Where is it?", "Do this:", 4, "`say: Do this:`"),
        ("Where is it?", "*now* please", 4, "needs quotes"),
        ("Where is it?", "**Now**", 4, "needs quotes"),
        ("Where is it?", "& then?", 4, "`say: & then?`"),
        ("Where is it?", "!help me", 4, "needs quotes"),
        ("Where is it?", "!!urgent help", 4, "needs quotes"),
        ("Where is it?", "@dana hi", 4, "`say: @dana hi`"),
        ("Where is it?", "%s left", 4, "`say: %s left`"),
        ("Where is it?", "`ls` fails", 4, "in quotes"),
        ("Where is it?", "[urgent] help", 4, "`say: [urgent] help`"),
        ("Where is it?", "[urgent]", 4, "in quotes"),
        ("Where is it?", "{{ name }}", 4, "needs quotes"),
        ("Where is it?", "> 5 items", 4, "`say: > 5 items`"),
        ("Where is it?", '"Hi" she said', 4, "in quotes"),
        ("Where is it?", "'It's late'", 4, "`say: 'It's late'`"),
        ("Where is it?", '"C:\\Users"', 4, "hexdecimal number"),
        ("Where is it?", '"\\U99999999"', 4, "invalid Unicode character escape"),
        ("Where is it?", "a\x0cb", 4, "U+000C"),
        ("contains: printing", 'not_matches: "\\bsorry\\b"', 6, "single quotes"),
        ("contains: printing", "{contains: yes, please}", 6, "`please` is cut off"),
        ("contains: printing", "calls: {tool: get_job, args: {id: 1,000}}", 6, "`000` is cut off"),
        ("contains: printing", "calls: {tool: get_job, args: {id:7}}", 6, "`id: 7`"),
        ("contains: printing", "must_inclde: printing", 6, "Did you mean `contains`?"),
        ("printing\n", "printing\n        - contains: x\n", 7, "`- contains: x`, after `- contains: printing`"),
        ("printing\n", "printing\n          - calls: get_job\n", 7, "`- calls: get_job`"),
        ("    expect", "    must_inclde: [x]\n    expect", 5, "the check `contains`?"),
        ("    expect", "    say: Again\n    expect", 5, "here and on line 4"),
        ("cases:", "seed:\n  sql: delete from jobs -- old\n    where id < 5\ncases:", 3, "`sql: |`"),
        ("cases:", "seed:\n  python: >\n    a = 1 # one\n    b = 2\ncases:", 3, "`python: |`"),
        ("cases:", "seed:\n  python: >\n    a = 1\n    b = 2\ncases:", 3, "`python: |`"),
        ("cases:", "seed:\n  python: |\n\ta = 1\ncases:", 4, "`<tab>a = 1`"),
        ("printing\n", "printing\n---\nname: B\n", 7, "second YAML document"),
        ("printing\n", "printing\n```\nHope this helps!\n", 7, "```"),
        ("name", "%YAML 1.3\n---\nname", 1, "not valid YAML"),
        ("name", "{\\rtf1\\ansi name", 1, "rich text"),
    ],
)
def test_these_are_refused_once(clean, typed, line, cause):
    found = refusals(parse_folder, with_set(SET.replace(clean, typed)))
    assert {problem.split(": ")[0] for problem in found} == {f"evals/a.yaml:{line}"}, found
    assert cause in "\n".join(found)


@pytest.mark.parametrize(
    ("clean", "typed", "line", "cause"),
    [
        ("it?", "order #88?", 4, "'Where is order #88?'"),
        ("it?", "order # 88?", 4, "'Where is order # 88?'"),
        ("Where", "&more where", 4, "`&more` is read as a YAML anchor"),
        ("printing", "“printing”", 6, "'printing'"),
        ("printing", "printing\u200b", 6, "zero width space"),
        ("printing", '"C:\\new"', 6, "'C:\\new'"),
        ("printing\n", "printing\n          - grounded\n", 6, "`- grounded`"),
        ("contains: printing", "query: {sql: select 1, equals: [1,000]}", 6, "'1,000'"),
    ],
)
def test_these_could_be_meant_and_get_a_warning(clean, typed, line, cause):
    (warning,) = parse_folder(with_set(SET.replace(clean, typed))).warnings
    assert warning.line == line
    assert cause in warning.message


def test_app_yaml_gets_warnings_too():
    (warning,) = parse_folder({"app.yaml": "name: Shop #1\nroles: {client, manager}"}).warnings
    assert str(warning).startswith("app.yaml:1: `#1` is read as a comment")


def test_a_refusal_shows_the_comment_that_caused_it():
    found = refusals(parse_folder, with_set(SET.replace("printing", "#88")))
    assert "needs a value" in found[0]
    assert "write '#88'" in found[1]


@pytest.mark.parametrize("typed", ["no", "0123", "12:30", "1.10", "null", "Hi {{ name }}, {#88 %s :id"])
def test_a_message_is_the_text_as_typed(typed):
    assert parse_folder(with_set(SET.replace("Where is it?", typed))).sets["a"].spec.cases[0].say == typed


def test_code_keeps_its_tabs_and_comments():
    seed = "seed:\n  python: |\n    if True:  # always\n    \ta = 1\n  sql: >\n    select '--',\n    2 -- two\n"
    spec = parse_folder(with_set(seed + SET)).sets["a"].spec
    assert (spec.seed.python, spec.seed.sql) == ("if True:  # always\n\ta = 1\n", "select '--', 2 -- two\n")


def test_json_with_an_escaped_emoji_is_yaml_too():
    text = json.dumps({"cases": [{"role": "client", "say": "Hi 😀", "intent": "x" * 60_000}]})
    assert parse_folder(with_set(text)).sets["a"].spec.cases[0].say == "Hi 😀"


@pytest.mark.parametrize(
    ("text", "padding", "data"),
    [
        ("a: [:id]", 60_000, {"a": [":id"]}),
        ("a: [&é b, *é]", 0, {"a": ["b", "b"]}),
        ("a: |\n  \tb\n", 0, {"a": "\tb\n"}),
    ],
)
def test_yaml_that_libyaml_refuses_is_still_read(text, data, padding):
    assert read_yaml("a.yaml", f"{text}\n#{'x' * padding}").data == data


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (SET.encode() + b"# caf\xe9", "Line 7 is not UTF-8"),
        ("name: Привет".encode("cp1251"), "Line 1 is not UTF-8"),
        ("name: こんにちは".encode("shift_jis"), "Line 1 is not UTF-8"),
        (b"PK\x03\x04\x14\x00word/document.xml", "Word"),
    ],
)
def test_a_file_that_cannot_be_decoded_safely_is_refused(tmp_path, data, cause):
    (problem,) = refusals(load_folder, saved(tmp_path, data))
    assert problem.startswith("evals/a.yaml: ")
    assert cause in problem


@pytest.mark.parametrize("name", ["app.yml", "App.yaml", "app.yaml.txt"])
def test_a_misnamed_app_file_is_pointed_out(tmp_path, name):
    (tmp_path / name).write_text("name: Shop")
    if (tmp_path / "app.yaml").exists():
        pytest.skip("This file system ignores case.")
    assert f"Rename {name} to app.yaml." in refusals(load_folder, tmp_path)[0]


@pytest.mark.parametrize("name", ["evals/a.yaml.txt", "evals/a.json", "evals/a.txt", "evals/a", "eval/a.yaml"])
def test_a_misnamed_set_is_not_passed_over(tmp_path, name):
    text = '{"cases": []}' if name.endswith("json") else SET
    (problem,) = refusals(load_folder, saved(tmp_path, text.encode(), name))
    assert problem.startswith(f"{name}: ")
    assert "read only from" in problem


def test_notes_backups_and_results_may_lie_beside_the_sets(tmp_path):
    beside = {"evals/a.yaml.bak": SET, "evals/notes.txt": "To do", "evals/run.json": '{"cases": [{"trials": []}]}'}
    write_folder(tmp_path, with_set(SET) | beside)
    assert list(load_folder(tmp_path).sets) == ["a"]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (os.mkfifo, "a pipe or a device"),
        (lambda path: path.symlink_to(path), "symbolic links"),
        (lambda path: path.symlink_to(path.parent), "link to a folder"),
        (lambda path: path.symlink_to("gone"), "No such file"),
    ],
)
def test_what_is_not_a_plain_file_is_refused(tmp_path, make, cause):
    write_folder(tmp_path, with_set(SET))
    make(tmp_path / "evals/b.yaml")
    (problem,) = refusals(load_folder, tmp_path)
    assert problem.startswith("evals/b.yaml: ")
    assert cause in problem


@pytest.mark.parametrize("args", ["{id}", "{id: }"])
def test_an_argument_with_no_value_is_not_taken_for_null(args):
    check = f"not_calls: {{tool: get_job, args: {args}}}"
    assert "`id` has no value" in refusals(parse_folder, with_set(SET.replace("contains: printing", check)))[0]
