"""What each workspace spends on models, and the caps on it."""
