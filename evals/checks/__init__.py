"""The checks that a case can make. Each is one file in `kinds`; the other folders hold what they share."""
