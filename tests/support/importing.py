"""Files made in memory, and what importing them gives."""

import io
import zipfile

import openpyxl
import pytest

from blueprint.common.problems import InvalidFiles
from blueprint.spec.folder import parse_blueprint
from evals.authoring.importing.cases import Choices, read_cases
from tests.support.apps import app_files
from tests.support.archives import zipped

BLUEPRINT = parse_blueprint(app_files())


def imported(data, file="cases.csv", existing=(), **choices):
    data = data.encode() if isinstance(data, str) else data
    return read_cases(file, data, BLUEPRINT, Choices(**choices), existing)


def cases(data, **options):
    return [case.as_data() for case in imported(data, **options).cases]


def problems(data, **options):
    with pytest.raises(InvalidFiles) as refusal:
        imported(data, **options)
    return [problem.message for problem in refusal.value.problems]


def workbook(rows, change=None):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    if change:
        change(book)
    book.save(saved)
    return saved.getvalue()


def with_sheet_xml(data, old, new):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    sheet = parts["xl/worksheets/sheet1.xml"].decode().replace(" />", "/>").replace("<v></v>", "<v/>")
    assert old in sheet
    return zipped(parts | {"xl/worksheets/sheet1.xml": sheet.replace(old, new)})
