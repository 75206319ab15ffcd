"""Limits on what a builder's files may hold. The limits page of the docs lists them."""

FILE_BYTES = 50_000_000
YAML_BYTES = 10_000_000
FOLDER_FILES = 5_000
YAML_DEPTH = 50
YAML_VALUES = 1_000_000
PATTERN_CHARACTERS = 5_000
