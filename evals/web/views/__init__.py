"""The evals' pages: a module for each tab or page."""
