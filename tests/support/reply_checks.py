"""Shared by the tests of the checks on a reply's text."""

from hypothesis import strategies as st

texts = st.lists(pieces, min_size=1, max_size=8).map("".join)
