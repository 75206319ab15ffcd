"""Written YAML looks as people would type it."""

import pytest

from blueprint.spec.yaml.writer import write_yaml


@pytest.mark.parametrize(
    ("value", "written"),
    [
        ([{"b": [1, [2, 3]], "c": []}], "a:\n  - b:\n      - 1\n      - - 2\n        - 3\n    c: []\n"),
        ("Thanks 👍", "a: Thanks 👍\n"),
        ("Hi 👍 \n\tthere\n", "a: |\n  Hi 👍 \n  \tthere\n"),
        ("b:\n- c", "a: |-\n  b:\n  - c\n"),
        ("x\u200b\b\ue00065\ue000", 'a: "x\\u200B\\u0008\\uE00065\\uE000"\n'),
        ("word " * 40 + "end", "a: " + "word " * 40 + "end\n"),
        ("2027-03-01", "a: '2027-03-01'\n"),
    ],
)
def test_a_value_is_written_plainly(value, written):
    assert write_yaml({"a": value}) == written
