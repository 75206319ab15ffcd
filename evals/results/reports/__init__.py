"""Results as text for a terminal, Markdown, JUnit XML and CSV."""
