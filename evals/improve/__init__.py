"""Ways to improve an app or its evals, each of which runs or reads the sets."""
