"""What every other folder may use: text helpers, the kinds of problem, and printing."""
