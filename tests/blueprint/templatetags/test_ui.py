"""The filters that every page shares."""

from blueprint.templatetags.ui import markdown


def test_a_replys_aligned_table_needs_no_inline_style():

    assert '<td class="align-right">2</td>' in markdown("| a |\n| --: |\n| 2 |")
