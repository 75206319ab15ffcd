"""The API of apps."""

from tests.support.apps import app_files


def test_a_push_is_told_of_text_that_a_comment_cut_short(api):
    files = app_files(sets={"a": "cases:\n- role: client\n  say: Where is order #88?\n  intent: x"})
    assert any(note.startswith("evals/a.yaml:3: `#88?`") for note in api.push(files)["notes"])
