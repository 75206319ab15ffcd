"""Past a limit, a file is refused with the limit's number."""

import pytest

from blueprint.spec import limits
from blueprint.spec.folder import check_files, read_folder, write_folder
from blueprint.spec.problems import InvalidFiles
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
