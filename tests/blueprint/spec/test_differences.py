from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from blueprint.spec import differences
from blueprint.spec.differences import changed_files

LINES = st.lists(st.sampled_from("abcdefgh"), max_size=30)


def changed(before, after):
    [file] = changed_files({"a": before}, {"a": after})
    return file


def test_changes_far_into_a_long_file_are_shown_and_no_more():
    old = [f"insert {number};" for number in range(30_000)]
    new = ["first", *old[1:20_000], "-- changed", *old[20_001:], "last"]
    file = changed("\n".join(old), "\n".join(new))
    shown = [text for kind, text in file.lines if kind in ("added", "removed")]
    assert shown == ["-insert 0;", "+first", "-insert 20000;", "+-- changed", "+last"]
    assert ("gap", "… line 19,999") in file.lines


@pytest.mark.parametrize(("before", "after"), [("a\nb\n", "a\r\nb\r\n"), ("a\n", "a")])
def test_a_change_to_line_endings_alone_is_named(before, after):
    assert changed(before, after).note == "line endings changed"


def test_an_empty_file_that_comes_or_goes_is_a_change():
    assert [file.note for file in changed_files({"a": ""}, {"b": ""})] == ["file removed", "new file"]


@given(LINES, LINES, st.sampled_from([4, 10_000]))
def test_the_lines_shown_account_for_the_whole_difference(old, new, most_pairs):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(differences, "_MOST_PAIRS", most_pairs)
        patch.setattr(differences, "_SHORT", 3)
        files = changed_files({"a": "\n".join(old)}, {"a": "\n".join(new)})
    added, removed = (
        Counter(text[1:] for file in files for kind, text in file.all_lines if kind == wanted)
        for wanted in ("added", "removed")
    )
    assert Counter(old) + added == Counter(new) + removed
    assert bool(added or removed) == (old != new)
