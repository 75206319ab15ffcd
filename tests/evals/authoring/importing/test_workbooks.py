"""A workbook is read as the person who saved it saw it."""

from datetime import date, datetime, time, timedelta

import pytest

from evals.authoring.importing import limits
from evals.authoring.importing.number_formats import formatted
from tests.support.importing import cases, imported, problems, with_sheet_xml, workbook

HEADER = ["say", "contains"]
SHOWN = [
    (1042.0, "General", "1042"),
    (0.1 + 0.2, "General", "0.3"),
    (True, "General", "TRUE"),
    ("007", "General", "007"),
    ("a_x000D_\nb", "General", "a\nb"),
    (7, "000", "007"),
    (5551234, "000-0000", "555-1234"),
    (0.155, "0.0%", "15.5%"),
    (2.5, "0", "3"),
    (1.1, "0.00", "1.10"),
    (0.5, "0.##", "0.5"),
    (-1234.5, '"$"#,##0.00_);[Red]\\("$"#,##0.00\\)', "($1,234.50)"),
    (-1234.5, "#,##0.00\\ [$€-407]", "-1,234.50 €"),
    (1500000, '0.0,,"M"', "1.5M"),
    (12345, "0.00E+00", "12345"),
    (date(2027, 3, 1), "mm-dd-yy", "2027-03-01"),
    (date(2027, 3, 1), "dd/mm/yyyy", "01/03/2027"),
    (datetime.fromisoformat("2027-03-01 14:05"), "[$-409]d mmmm yyyy h:mm AM/PM;@", "1 March 2027 2:05 PM"),
    (time(12, 30), "h:mm", "12:30"),
    (timedelta(hours=36, minutes=5), "[h]:mm", "36:05"),
]


def test_cells_are_read_as_they_are_shown():
    def apply_formats(book):
        for number, (_, pattern, _) in enumerate(SHOWN, 2):
            book.active.cell(number, 2).number_format = pattern

    data = workbook([HEADER, *(["Hi", value] for value, _, _ in SHOWN)], apply_formats)
    assert [case["expect"][0]["contains"] for case in cases(data)] == [shown for _, _, shown in SHOWN]


def test_a_formatted_value_keeps_its_plain_form_for_the_database():
    assert [formatted(*cell).plain for cell in ((0.155, "0%"), (date(2027, 3, 1), "d/m/yy"))] == ["0.155", "2027-03-01"]


def test_a_formula_gives_its_saved_result_or_is_refused():
    data = workbook([HEADER, ["Hi", "=1000+42"]])
    assert problems(data)[0].startswith("Row 2, column `contains`: This formula has no saved result")
    assert "no saved result" in problems(with_sheet_xml(data, "<v/>", "<v>0</v>"))[0]
    assert cases(with_sheet_xml(data, "<v/>", "<v>1042</v>"))[0]["expect"] == [{"contains": "1042"}]


def test_an_error_cell_is_refused_only_in_a_column_that_is_used():
    data = workbook([["Title"], [], [*HEADER, "notes"], ["Hi", "a", "#REF!"], ["Ho", "#N/A"]])
    assert problems(data) == ["Row 5, column `contains`: This cell shows the error #N/A."]


def test_a_cell_merged_downwards_belongs_to_each_row():
    rows = [["Our tests"], ["conversation number", *HEADER, "role"], [1, "a", "b", "manager"], [None, "c", "d"]]
    data = workbook(rows, lambda book: [book.active.merge_cells(cells) for cells in ("A1:D1", "A3:A4", "D3:D4")])
    (case,) = imported(data).cases
    assert (case.messages, case.role) == (["a", "c"], "manager")


def test_a_wrong_stated_size_loses_no_rows():
    data = with_sheet_xml(workbook([HEADER, ["a", "b"], ["c", "d"]]), 'ref="A1:B3"', 'ref="A1:A1"')
    assert [case["say"] for case in cases(data)] == ["a", "c"]


def test_rows_out_of_order_are_refused_and_not_skipped():
    data = with_sheet_xml(workbook([HEADER, ["a", "b"], ["c", "d"]]), '<row r="2"', '<row r="9"')
    assert "damaged" in problems(data)[0]


def test_a_far_cell_counts_only_if_it_is_filled():
    def style_the_last_cell(book):
        book.active["XFD1048576"].number_format = "0.0"

    assert len(cases(workbook([HEADER, ["a", "b"]], style_the_last_cell))) == 1
    assert "at most 200 columns" in problems(workbook([HEADER, ["a", "b", *[None] * 300, "c"]]))[0]


def test_sheets_are_never_chosen_silently():
    def add_sheets(state):
        def change(book):
            book.create_sheet("Read me", 0).append(["Fill in the next sheet."])
            old = book.create_sheet("Old", 0)
            old.append(HEADER)
            old.append(["old", "b"])
            old.sheet_state, book.active = state, 2
            book["Sheet"].row_dimensions[2].hidden = True

        return workbook([HEADER, ["new", "b"]], change)

    read = imported(add_sheets("hidden"))
    assert read.cases[0].say == "new"
    assert read.warnings == [
        "Read the sheet `Sheet`, and left out `Old`, `Read me`.",
        "Included 1 hidden row, starting with row 2.",
    ]
    assert problems(add_sheets("visible")) == ["Several sheets could be imported: `Old`, `Sheet`. Choose one."]
    assert cases(add_sheets("visible"), sheet="old")[0]["say"] == "old"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("<sheetData>", "<sheetData>" + " " * 200_000, "may unpack to at most 100,000 bytes"),
        ("</sheetData>", "<row/>" * 2_000 + "</sheetData>", "too many cells"),
        ("<worksheet", '<!DOCTYPE a [<!ENTITY b "c">]><worksheet', "damaged"),
    ],
    ids=["zip", "blank rows", "entities"],
)
def test_a_bomb_is_refused(monkeypatch, old, new, expected):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 100_000)
    monkeypatch.setattr(limits, "WORKBOOK_ELEMENTS", 2_000)
    assert expected in problems(with_sheet_xml(workbook([HEADER, ["a", "b"]]), old, new))[0]


def test_far_too_many_rows_are_refused_before_any_is_read(monkeypatch):
    monkeypatch.setattr("evals.authoring.importing.limits.ROWS", 20)
    rows = [HEADER, *([f"Job {number}", "b"] for number in range(40))]
    assert problems(workbook(rows)) == ["A file may have at most 20 rows."]
    assert len(cases(workbook(rows[:21]))) == 20

    def add_a_small_sheet(book):
        small = book.create_sheet("Small")
        for row in rows[:3]:
            small.append(row)

    assert len(cases(workbook(rows, add_a_small_sheet), sheet="Small")) == 2
