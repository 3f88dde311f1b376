"""What cannot be read right is named, with the option that settles it."""

import pytest

from ennui.errors import InvalidError
from tests.imports import ids, read, workbook, zipped

POSTS, PRODUCTS = [{"id": "post", "title": "A"}], [{"id": "product", "name": "B"}]


@pytest.mark.parametrize(
    ("content", "choices", "option"),
    [
        ({"products": PRODUCTS, "posts": POSTS}, "'products', 'posts'", {"items": "posts"}),
        ({"data": {"shop": {"all": PRODUCTS}, "news": POSTS}}, "'data.shop.all', 'data.news'", {"items": "data.news"}),
        ({"items": [], "related": POSTS}, "'items', 'related'", {"items": "related"}),
        (zipped(**{"a.csv": "id\nproduct\n", "b.csv": "id\npost\n"}), "'a.csv', 'b.csv'", {"items": "b.csv"}),
        (workbook(A={"A1": ["id"], "A2": ["product"]}, B={"A1": ["id"], "A2": ["post"]}), "'A', 'B'", {"sheet": "B"}),
    ],
    ids=range(5),
)
def test_of_several_lists_none_is_picked(content, choices, option):
    with pytest.raises(InvalidError, match=f"{choices}; choose with --{next(iter(option))}"):
        read(content)
    assert ids(content, **option) == ["post"]


@pytest.mark.parametrize(
    "content",
    [
        {"data": POSTS, "included": PRODUCTS},
        {"response": {"docs": POSTS}, "responseHeader": {"status": 0}},
        {"results": POSTS, "facets": [{"field": "year", "count": 1}]},
        {"data": {"posts": {"edges": [{"node": POSTS[0]}]}}},
        {**POSTS[0], "images": PRODUCTS},
    ],
    ids=["JSON:API", "Solr", "facets", "GraphQL", "one item"],
)
def test_lists_that_cannot_be_the_items_are_no_choice(content):
    assert ids(content) == ["post"]


@pytest.mark.parametrize(
    ("column", "yes", "no", "options"),
    [
        ("Lagerbestand", "3", "0", {"column": ["stock=Lagerbestand"]}),
        ("Aktiv", "ja", "nein", {"column": ["status=Aktiv"]}),
        ("Disponibilité", "en stock", "épuisé", {"show_if": ["Disponibilité=En stock"]}),
        ("availability", "lieferbar", "ausverkauft", {"show_if": ["availability=lieferbar"]}),
        ("Status", "Aktiv", "Entwurf", {"show_if": ["status=aktiv"]}),
        ("Lieferbar", "✓", "✗", {"show_if": ["Lieferbar=✓"]}),
        ("Remark", "New", "Sold out", {"show_if": ["Remark=New"]}),
    ],
)
def test_a_shops_availability_that_is_not_understood_stops_the_import(column, yes, no, options):
    table = f"sku,name,price,{column}\n1,Hat,5,{yes}\n2,Cap,5,{no}\n"
    with pytest.raises(InvalidError, match=f"'{column}'.*'{no}'.*--show-if"):
        read(table)
    assert ids(table, **options) == ["1"]
    assert ids(table, column=["stock=", "status="]) == ["1", "2"]


def test_one_unknown_status_among_known_ones_costs_only_its_row():
    items, report = read("id,title,status\n1,A,published\n2,B,legal hold\n3,C,draft\n")
    assert ([item.id for item in items], [bad.line for bad in report.bad_rows]) == (["1"], [3])
    assert "'legal hold' is not understood" in report.bad_rows[0].cause


def test_columns_that_only_sound_like_availability_stop_nothing():
    assert ids("sku,name,price,Tax status,Publisher,State,Pack quantity\n1,Hat,5,none,Quay,Texas,6\n") == ["1"]
    items, report = read("id,title,status\n1,Heat,Released\n")
    assert (len(items), "'Released'" in report.notes[0]) == (1, True)
    assert "--column status='Sichtbar'" in read("id,title,Sichtbar\n1,A,nein\n")[1].notes[0]


@pytest.mark.parametrize(
    ("written", "options", "assumed"),
    [
        ("2027-01-31 18:00", {}, ["no zone"]),
        ("2027-01-31", {}, ["no time", "no zone"]),
        ("31 Jan 2027", {"timezone": "UTC"}, ["no time"]),
        ("2027-01-31 00:00+01:00", {}, []),
    ],
)
def test_what_is_assumed_of_a_date_is_said(written, options, assumed):
    notes = read(f"id,url,ends_at\n1,/a,{written}\n", **options)[1].notes
    assert all(f"'ends_at' such as '{written}' have {what}" in note for what, note in zip(assumed, notes, strict=True))


@pytest.mark.parametrize("form", ["id,title\n1,{}\n", "<rss><item><guid>1</guid><title>{}</title></item></rss>"])
def test_a_guessed_encoding_is_shown_by_what_it_gives(form):
    (item,), report = read(form.format("Crème brûlée et thé à la menthe").encode("cp1252"))
    assert any(item.data["title"][:12] in note and "--encoding" in note for note in report.notes)


def test_columns_that_look_like_a_field_are_offered_for_it():
    notes = read("id,title,Web,Shot,Launch\n1,A,https://x.example/a,https://x.example/a.jpg,2099-06-01\n")[1].notes
    assert [note.rpartition(" ")[2] for note in notes[:3]] == ["url='Web'", "image='Shot'", "starts_at='Launch'"]
