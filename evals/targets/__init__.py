"""What answers a case: an app's agent, a recording of one, or a skill. `interface.py` says what they share."""
