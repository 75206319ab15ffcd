"""Limits on what a builder's files may hold. The limits page of the docs lists them."""

FILE_BYTES = 50_000_000
YAML_CHARACTERS = 20_000_000
FOLDER_BYTES = 100_000_000
FOLDER_FILES = 5_000
YAML_DEPTH = 50
YAML_VALUES = 1_000_000
PATTERN_CHARACTERS = 5_000
PROBLEMS_SHOWN = 50
PROBLEMS_ADVISED = 1_000
"""Past this many, no likely spelling is looked for: it is slow, and few of them are shown."""
CASES = 10_000
TURNS = 200
BLOCKS = 50
LIST_ITEMS = {
    ("cases", "cases", 1): CASES,
    ("scenarios", "scenarios", 1): CASES,
    ("cases", "turns", 2): TURNS,
    ("pages", "blocks", 3): BLOCKS,
}
"""By the first and the last of the keys that lead to a list, and how many keys there are."""
