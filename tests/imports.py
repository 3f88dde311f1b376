"""Making catalogue files, and reading them with no service."""

import io
import json
import zipfile

import xlsxwriter

from ennui.contract.imports import ImportOptions
from ennui.importer.reading import read_catalogue


def read(content, **options):
    """Takes bytes, text, or what is to be JSON."""
    text = content if isinstance(content, bytes | str) else json.dumps(content)
    return read_catalogue(text if isinstance(text, bytes) else text.encode(), ImportOptions(**options))


def read_one(content, **options):
    (item,), report = read(content, **options)
    assert (report.bad_rows, report.warnings) == ([], [])
    return item


def ids(content, **options):
    return [item.id for item in read(content, **options)[0]]


def zipped(**files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook(**sheets):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for corner, row in rows.items():
                sheet.write_row(corner, row)
    return buffer.getvalue()
