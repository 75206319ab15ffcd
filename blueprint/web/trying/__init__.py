"""Try it: running one tool or page on a throwaway database, with nothing sent."""
