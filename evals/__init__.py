"""Greenroom's eval sets, and running them."""
