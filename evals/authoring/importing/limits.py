"""Limits on an imported file. The limits page of the docs lists them."""

FILE_BYTES = 20_000_000
UNPACKED_BYTES = 100_000_000
"""Of a workbook, which is a zip."""
WORKBOOK_PARTS = 2_000
WORKBOOK_ELEMENTS = 2_000_000
"""Of XML: two or three a cell. Blank cells cost as much to read as full ones, and no other limit counts them."""
ROWS = 50_000
LINES = 1_100_000
"""Blank ones too. Excel can save all 1,048,576 rows of a sheet."""
COLUMNS = 200
CELLS = 1_000_000
CELL_CHARACTERS = 100_000
HEADER_ROW = 100
"""The header is looked for in this many rows that hold something."""
BROKEN_JSON_LINES = 1_000
"""Reading stops once this many have been reported."""
WARNINGS = 50
