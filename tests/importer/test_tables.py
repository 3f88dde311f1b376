import gzip
from datetime import UTC, datetime

import pytest

from ennui import limits
from ennui.contract.imports import ImportOptions
from ennui.errors import InvalidError, TooLargeError
from ennui.importer.reading import read_catalogue
from ennui.importer.tables import read_table
from tests.imports import workbook, zipped

PLAIN = 'id,title\n007,"Crème brûlée, très bonne"\n2,Thé à la menthe\n'
EXPECTED = [("007", {"title": "Crème brûlée, très bonne"}), ("2", {"title": "Thé à la menthe"})]
SEMICOLONS = "id;title\n007;Crème brûlée, très bonne\n2;Thé à la menthe\n"


SAVED = {
    "plain": PLAIN.encode(),
    "byte-order mark": PLAIN.encode("utf-8-sig"),
    "Excel's Unicode text": SEMICOLONS.replace(";", "\t").encode("utf-16"),
    "Windows code page": SEMICOLONS.encode("cp1252"),
    "Windows line ends": PLAIN.replace("\n", "\r\n").encode(),
    "old Mac line ends": PLAIN.replace("\n", "\r").encode(),
    "separate accents": PLAIN.replace("é", "e\u0301").encode(),
    "separator hint": f"sep=;\n{SEMICOLONS}".encode(),
    "title above": f"Desserts\nExported,2027-01-02\n\n{PLAIN}".encode(),
    "empty rows and totals": f"{PLAIN},\n  \nTotal,2\n".encode(),
    "empty last column": PLAIN.replace("\n", ",\n").encode(),
    "spaces and capitals": 'ID , Title \n007, "Crème brûlée, très bonne"\n 2 , Thé à la menthe '.encode(),
    "two files joined": PLAIN.replace("\n2", "\nid,title\n2").encode(),
    "gzip": gzip.compress(PLAIN.encode(), mtime=0),
    "zip": zipped(products=PLAIN),
    "workbook": workbook(
        Notes={"A1": ["Ask the kitchen first"]},
        Menu={"B2": ["Desserts"], "B4": ["id", "title"], "B5": ["007", "Crème brûlée, très bonne"]}
        | {"B6": [2, "Thé à la menthe"]},
    ),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(way):
    items, report = read_catalogue(SAVED[way])
    assert [(item.id, item.data) for item in items] == EXPECTED
    assert report.bad_rows == []


def test_a_guessed_encoding_is_reported_and_can_be_overruled():
    data = "id,title\n1,Привет мир\n".encode("koi8-r")
    assert any("--encoding" in note for note in read_table(data).notes)
    assert read_table(data, encoding="koi8-r").rows[0].cells == ["1", "Привет мир"]


def test_rows_know_their_line_past_line_breaks_inside_values():
    assert [row.line for row in read_table(b'id,title\n1,"a\nb"\n\n2,c\n').rows] == [2, 5]


def test_an_open_quote_costs_one_row_and_not_those_below():
    table = read_table(b'id,title\n1,"Open\n2,Fine\n3,"Also fine"\n')
    assert [row.cells[0] for row in table.rows] == ["2", "3"]
    assert [bad.line for bad in table.bad_rows] == [2]


def test_tab_separated_values_may_start_with_a_quotation():
    assert read_table(b'id\ttitle\n1\t"Never" again\n').rows[0].cells == ["1", '"Never" again']


def test_a_row_with_a_stray_separator_or_cut_short_is_bad_and_not_shifted():
    table = read_table(b"id,title,url\n1,Eat, drink,/a\n2,b,/b\n3,c,/c\n4,Cut sh")
    assert [row.cells[0] for row in table.rows] == ["2", "3"]
    assert sorted(bad.line for bad in table.bad_rows) == [2, 5]


def test_repeated_and_missing_column_names_lose_no_value():
    assert read_table(b"id,size,size,\n1,S,M,x\n").header == ["id", "size", "size (column 3)", "column 4"]


def test_a_workbook_gives_its_dates_and_the_sheet_asked_for():
    first, second = ({"A1": ["id", "starts_at"], "A2": [name, datetime(2027, 2, 1, 9, 30)]} for name in "ab")
    (item,), _ = read_catalogue(workbook(One=first, Two=second), ImportOptions(sheet="Two"))
    assert (item.id, item.starts_at) == ("b", datetime(2027, 2, 1, 9, 30, tzinfo=UTC))


def test_a_value_in_a_sheets_far_corner_is_refused_before_memory_is_taken():
    with pytest.raises(TooLargeError, match="cells"):
        read_table(workbook(Sheet={"A1": ["id"], "XFD1000000": ["stray"]}))


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda data: zipped(big=data), lambda data: workbook(
    Sheet={f"A{row}": [f"{row}{'x' * 30_000}"] for row in range(1, 9)}
)])  # fmt: skip
def test_the_size_limit_holds_for_what_a_file_unpacks_to(pack, monkeypatch):
    monkeypatch.setattr(limits, "IMPORT_BYTES", 100_000)
    with pytest.raises(TooLargeError, match="100,000 bytes"):
        read_catalogue(pack(b"id\n" + b"1\n" * 100_000))


def test_the_row_limit_is_named(monkeypatch):
    monkeypatch.setattr(limits, "IMPORT_ROWS", 5)
    assert len(read_table(b"id\n" + b"1\n" * 5).rows) == 5
    with pytest.raises(TooLargeError, match="5 rows"):
        read_table(b"id\n" + b"1\n" * 6)


def test_endless_open_quotes_are_refused_and_not_read_again_and_again():
    with pytest.raises(InvalidError, match="quotation marks"):
        read_table(b"id,title\n" + b'a","b\n' * 5000)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"id,title\n", "no items"),
        (b"<!DOCTYPE html><p>Sign in", "web page"),
        (SAVED["workbook"][:900], "damaged"),
        (SAVED["gzip"][:30], "damaged"),
        (zipped(a="id\n1", b="id\n2"), "2 files"),
    ],
    ids=range(6),
)
def test_an_unreadable_file_is_refused_with_its_cause(data, cause):
    with pytest.raises(InvalidError, match=cause):
        read_catalogue(data)
