"""The `greenroom` commands that work on apps and sets. `blueprint/site/cli.py` says which is where."""
