"""Plays a target's cases in `run.py`, and turns what happened into verdicts in `scorer.py`."""
