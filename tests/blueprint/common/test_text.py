"""Short files, where a statistical guess at the encoding has the least to go on."""

import random

import pytest

from blueprint.common.text import decode_file

WORDS = ["café", "é", "€5", "£20", "It’s late", "“shipped”", "naïve – ok", "Größe", "NÃO", "¿Dónde está?", "plain"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("template", ["name: {}\n", "name: {}", "say,contains\r\n{},yes\r\n\x1a"])
def test_a_short_file_is_read_as_it_was_typed(template, encoding):
    texts = [template.format(word) for word in WORDS]
    assert [decode_file(text.encode(encoding)) for text in texts] == texts


def test_random_bytes_are_not_taken_for_utf16():
    chance = random.Random(1)
    for _ in range(300):
        with pytest.raises(ValueError, match="not a text file"):
            decode_file(chance.randbytes(30) + b"a\0" + chance.randbytes(30))


def test_an_accent_far_into_a_file_is_read():
    text = "select 1;\n" * 50_000 + "-- café"
    assert decode_file(text.encode("cp1252")) == text
