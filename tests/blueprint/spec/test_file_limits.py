"""Past a limit, a file is refused with the limit's number."""

import json

import pytest

from blueprint.common.problems import InvalidFiles
from blueprint.spec import limits
from blueprint.spec.folder import check_files, read_folder, write_folder
from blueprint.spec.yaml.reader import read_yaml
from evals.spec.folder import parse_folder
from tests.support.apps import app_files

CHAIN = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 1200))
MERGES = "a0: &a0 {x: 1}\n" + "".join(f"a{n}: &a{n} {{<<: [*a{n - 1}, *a{n - 1}]}}\n" for n in range(1, 24))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: " + "[" * 100_000, "nest at most 50 deep"),
        ("- " * 100_000, "nest at most 50 deep"),
        (CHAIN, "a.yaml:50: Values may nest at most 50 deep"),
        (MERGES, "at most 1,000,000 values"),
        (f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 2000}]", "at most 1,000,000 values"),
        ("cases: [" + "{role: client, say: x, intent: x}, " * 10_001 + "]", "at most 10,000 items, and has 10,001"),
        ("cases: [{role: client, intent: x, turns: [" + "{say: x}, " * 201 + "]}]", "at most 200 items, and has 201"),
        ("cases: [{role: client, say: x, expect: [matches: " + "x" * 5001 + "]}]", "at most 5,000 characters"),
    ],
    ids=lambda value: value[:30],
)
def test_a_set_past_a_limit(text, cause):
    with pytest.raises(InvalidFiles, match=cause):
        parse_folder(app_files() | {"evals/a.yaml": text})


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("evals/a.yaml", "name: A\ncases:\n" + "- say: x\n" * 20_000, "a.yaml:3: `cases` .* more than 11,000"),
        ("evals/a.yaml", json.dumps({"cases": [{"say": "😀"}] * 20_000})[:-2], "`cases` .* more than 11,000"),
        ("evals/a.yaml", "cases: [{turns: [" + "{say: x}, " * 20_000, "`turns` .* more than 220"),
        ("app.yaml", "pages: {jobs: {blocks: [" + "{form: x}, " * 20_000, "`blocks` .* more than 55"),
    ],
    ids=["block", "JSON", "turns", "blocks"],
)
def test_a_list_far_past_its_limit_is_not_read_to_its_end(file, text, cause):
    with pytest.raises(InvalidFiles, match=cause):
        read_yaml(file, text + "\n}broken")


def test_a_list_at_its_limit_is_read_and_so_is_a_longer_one_that_only_shares_its_name():
    data = {"seed": {"rows": {"cases": [{}] * 30_000, "turns": [{}] * 300}}, "cases": [{}] * limits.CASES}
    assert read_yaml("evals/a.yaml", json.dumps(data)).data == data


def test_thousands_of_problems_are_counted_and_the_first_get_advice():
    text = "repeet: 1\n" + "".join(f"unknown{number}: 1\n" for number in range(2_000))
    with pytest.raises(InvalidFiles, match=r"(?s)Did you mean `repeat`.*1,951 more problems"):
        parse_folder(app_files() | {"evals/a.yaml": text})


def test_a_huge_value_is_refused_unread():
    with pytest.raises(InvalidFiles, match="at most 20,000,000 characters"):
        parse_folder({"app.yaml": "name: " + "x" * limits.YAML_CHARACTERS})


def test_a_huge_value_is_not_echoed_whole():
    with pytest.raises(InvalidFiles) as raised:
        parse_folder({"app.yaml": "name: Shop\nroles: {a: {}}\ntimezone: " + "x" * 100_000})
    assert len(str(raised.value)) < 1100
    assert "is not a time zone" in str(raised.value)


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "app.yaml").open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    with pytest.raises(InvalidFiles, match="at most 50,000,000 bytes"):
        read_folder(tmp_path)


def test_a_folder_and_a_push_have_the_same_limits(tmp_path, monkeypatch):
    files = {"app.yaml": "x" * 600, "migrations/1.sql": "x" * 600}
    write_folder(tmp_path, files)
    for limit, most, cause in (("FOLDER_BYTES", 1000, "at most 1,000 bytes"), ("FOLDER_FILES", 1, "at most 1 file")):
        monkeypatch.setattr(limits, limit, most)
        with pytest.raises(InvalidFiles, match=cause):
            read_folder(tmp_path)
        with pytest.raises(InvalidFiles, match=cause):
            check_files(files)
