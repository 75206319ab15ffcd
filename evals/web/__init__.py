"""The evals' pages and API routes."""
