"""Makes, connects to, limits and drops apps' databases."""
