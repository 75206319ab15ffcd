"""Awkward texts, for the tests of the checks on a reply."""

from hypothesis import strategies as st

pieces = st.sampled_from([*"12 0,.-–*_$\n", "un", "paid", "250", "1. ", "2. ", "&amp;", "[", "](x)", "\u200b"])
texts = st.lists(pieces, min_size=1, max_size=8).map("".join)
