"""Finds the faults that a set's checks would not notice, and proposes checks that would."""
