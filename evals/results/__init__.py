"""What a run produces: its records, statistics, comparisons, cost estimates and reports."""
