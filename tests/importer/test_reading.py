from contextlib import suppress
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ennui.errors import EnnuiError, InvalidError
from tests.imports import read


@pytest.mark.parametrize(
    "header",
    [
        "title,ID,sku",
        "title,movieId,imdbId",
        "title,MOVIEID,year",
        "work_id,book_id,best_book_id",
        "title,SKU,url",
        "SKU,Handle,title",
        "title,guid,link",
        "title,url,author_id",
        "title,painting_id,category_id",
    ],
)
def test_the_id_is_found_by_its_usual_names(header):
    assert [item.id for item in read(f"{header}\na,007,b\nc,8,d\n")[0]] == ["007", "8"]


@pytest.mark.parametrize("header", ["title,colour", "left_id,right_id"])
def test_an_unclear_id_lists_the_columns_and_names_the_option(header):
    first, second = header.split(",")
    with pytest.raises(InvalidError, match=f"--id.*'{first}', '{second}'"):
        read(f"{header}\na,b\n")
    assert read(f"{header}\na,b\n", id=second.upper())[0][0].id == "b"


def test_usual_columns_fill_the_item_and_the_rest_is_kept():
    (item,), _ = read("sku,Name,Link,Image URL,Genres,Category,Cost\n1,Hat,/hat,/h.png,a|b,Wear > Hats,4.50\n")
    assert item.data == {"title": "Hat", "url": "/hat", "image": "/h.png", "Category": "Wear > Hats", "Cost": "4.50"}
    assert sorted(item.tags) == ["Hats", "Wear", "a", "b"]


def test_options_add_a_link_a_tag_and_a_prefix_and_choose_columns():
    options = {"url": "https://x.example/{slug}?c={Colour}", "tag": ["fr"], "id_prefix": "fr-", "column": ["title=Nom"]}
    (item,), _ = read("Slug,Nom,Colour\na/b#c,Été,red & blue\n", **options)
    assert (item.id, item.tags, item.data["title"]) == ("fr-a/b#c", ["fr"], "Été")
    assert item.data["url"] == "https://x.example/a%2Fb%23c?c=red%20%26%20blue"


def test_a_template_that_names_no_column_is_refused():
    with pytest.raises(InvalidError, match=r"--url names 'Handle'.*'id', 'title'"):
        read("id,title\n1,a\n", url="/p/{Handle}")


def test_each_bad_row_has_its_line_and_cause_and_good_rows_load():
    rows = ["1,a,", ",b,", "1,c,", "1,a,", "9.78044E+12,d,", "#REF!,e,", "2,f,soon", f"3,{'g' * 300_000},", "4,h,"]
    items, report = read("\n".join(["id,title,ends_at", *rows, ""]))
    assert [item.id for item in items] == ["1", "4"]
    assert report.skipped == {"repeated": 1}
    causes = {3: "id is empty", 4: "already on line 2", 6: "rounded", 7: "#REF!", 8: "'soon'", 9: "262,144 bytes"}
    assert [bad.line for bad in report.bad_rows] == list(causes)
    assert all(causes[bad.line] in bad.cause for bad in report.bad_rows)


def test_ids_that_a_data_frame_made_floats_are_whole_again():
    assert [item.id for item in read("id,title\n1.0,a\n2.0,b\n")[0]] == ["1", "2"]
    assert [item.id for item in read("id,title\n1.0,a\n1.10,b\n")[0]] == ["1.0", "1.10"]


def test_a_file_can_hide_an_item_but_never_unhide_one():
    assert [item.hidden for item in read("id,hidden\n1,TRUE\n2,false\n3,\n")[0]] == [True, None, None]
    assert read('{"id": "1", "data": {}, "hidden": false}')[0][0].hidden is None


@pytest.mark.parametrize(
    ("written", "options"),
    [
        ("2027-01-31T18:00:00Z", {}),
        ("2027-01-31 23:30+05:30", {}),
        ("2027-01-31 19:00", {"timezone": "Europe/Paris"}),
        ("31/01/2027 18:00", {}),
        ("1/31/27 6:00 PM", {}),
        ("31.01.2027 18:00", {}),
        ("2027/01/31 18:00", {}),
        ("Sun, 31 Jan 2027 13:00:00 EST", {}),
        ("Jan 31 2027 20:00 GMT+0200", {}),
        ("46418.75", {}),
        ("1801418400", {}),
        ("1801418400000", {}),
    ],
)
def test_a_moment_is_read_however_it_is_written(written, options):
    (item,), _ = read(f'id,starts_at\n1,"{written}"\n', **options)
    assert item.starts_at == datetime.fromisoformat("2027-01-31T18:00Z")


@pytest.mark.parametrize("written", ["01/02/2027", "5 March", "2027-01-31 18:00 IST", "2027", "31/31/2027"])
def test_an_ambiguous_date_is_refused_by_name(written):
    items, report = read(f"id,starts_at\n1,{written}\n")
    assert items == []
    assert repr(written) in report.bad_rows[0].cause


def test_the_order_of_day_and_month_comes_from_an_option_or_the_files_other_dates():
    assert read("id,starts_at\n1,01/02/2027\n", dates="month-first")[0][0].starts_at.month == 1
    assert read("id,starts_at\n1,01/02/2027\n2,25/02/2027\n")[0][0].starts_at.month == 2
    assert [bad.line for bad in read("id,starts_at\n1,01/02/2027\n2,25/02/2027\n3,02/25/2027\n")[1].bad_rows] == [2]


def test_an_events_start_date_does_not_embargo_it_unasked():
    (item,), report = read("id,start_date\n1,2030-01-01\n")
    assert item.starts_at is None
    assert any("--column starts_at='start_date'" in note for note in report.notes)


PIECES = st.sampled_from(
    [*',;\t\n"{}[]:<>&0', "id", "title", "tags", "starts_at", '"id":', '"data":', "<rss><channel>", "<item>", "</item>"]
)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(PIECES | st.text(max_size=3), max_size=40))
def test_any_text_gives_items_or_a_message(pieces):
    with suppress(EnnuiError):
        items, report = read("".join(pieces))
        assert len({item.id for item in items}) == report.items
