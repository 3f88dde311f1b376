"""An import changes what it mentions and nothing else, by command and by upload."""

import json

import pytest

from tests.calls import ok, put_items, shown
from tests.commands import RefusedError, run_ennui

FULL = "id,title,url,image,tags,ends_at,price\n1,Ferry returns,/ferry,/ferry.jpg,news|sea,2999-01-01,5\n"
DATA = {"title": "Ferry returns", "url": "/ferry", "image": "/ferry.jpg", "price": "5"}


def item(service, item_id="1"):
    return ok(service.http.get(f"/items/{item_id}"))


@pytest.mark.parametrize(
    "text",
    [
        "id,title\n1,Fixed\n",
        "ID;Headline\n1;Fixed\n",
        '[{"id": 1, "title": "Fixed"}]',
        '{"id": "1", "data": {"title": "Fixed"}}',
    ],
)
def test_a_column_that_the_file_lacks_changes_nothing(service, load, text):
    load(FULL)
    before = item(service)
    assert load(text, "corrections")["changed"] == 1
    assert item(service) == before | {"data": DATA | {"title": "Fixed"}}


@pytest.mark.parametrize(
    "text",
    [
        "id,Image URL,categories,expires,price,hidden\n1,,,,,\n",
        '[{"id": 1, "image": null, "tags": [], "ends_at": null, "price": "", "hidden": false}]',
    ],
)
def test_an_empty_cell_clears_its_field_but_no_takedown(service, load, text):
    load(FULL)
    before = ok(service.http.patch("/items/1", json={"hidden": True}))
    load(text)
    assert before.pop("price") == 5
    assert item(service) == before | {"data": {"title": "Ferry returns", "url": "/ferry"}, "tags": [], "ends_at": None}


def test_a_tag_option_adds_to_the_stored_tags_and_a_tag_column_replaces_them(service, load):
    load(FULL)
    load("id\n1\n", tag="sale")
    assert item(service)["tags"] == ["news", "sea", "sale"]
    load("id,tags\n1,port\n", tag="en")
    assert item(service)["tags"] == ["port", "en"]


def test_a_row_that_disagrees_with_the_stored_item_is_bad_and_the_others_load(service, load):
    load(FULL)
    report = load("id,starts_at\n1,3000-01-01\n2,2020-01-01\n")
    assert (report["added"], report["items"], [bad["line"] for bad in report["bad_rows"]]) == (1, 1, [2])
    assert item(service)["starts_at"] is None


def test_colliding_ids_are_bad_rows_that_name_the_source_and_the_ways_out(service, load):
    load("id,title,url\n1,Vote,/vote\n2,Budget,/budget\n", "politics.csv")
    sport = "id,title,url\n1,Derby,/derby\n2,Regatta,/regatta\n3,Darts,/darts\n"
    report = load(sport, "sport.csv")
    assert (report["added"], report["changed"], [bad["line"] for bad in report["bad_rows"]]) == (1, 0, [2, 3])
    assert all(
        part in report["bad_rows"][0]["cause"] for part in ("politics.csv", "Vote", "--overwrite", "--id-prefix")
    )
    assert item(service)["data"]["title"] == "Vote"
    assert load("id,title,url,author,tags\n1,Count,/count,Ann,vote\n", "politics.csv")["changed"] == 1
    assert load(sport, "sport.csv", overwrite=True)["changed"] == 2
    assert (item(service)["data"], item(service)["tags"]) == ({"title": "Derby", "url": "/derby"}, [])


def test_a_correction_does_not_take_the_item_from_its_source_but_a_whole_row_does(service, load):
    load(FULL + "2,Seals,/seals,,,,\n")
    load("id,title\n1,Fixed\n", "fixes.csv")
    assert load("id,title\n2,Fixed too\n", "fixes.csv", remove_missing=True)["removed"] == 0
    load(FULL, "news (1).csv")
    assert item(service)["source"].endswith("news (1).csv")


def test_a_dry_run_names_what_the_import_then_does(service, load):
    load("id,title,stock\n1,Hat,1\n2,Cap,1\n3,Wig,1\n4,Fez,1\n")
    ok(service.http.patch("/items/4", json={"hidden": True}))
    before, text = ok(service.http.get("/items")), "id,title,stock\n1,Top hat,1\n2,Cap,1\n5,Beret,1\n"
    told = load(text, remove_missing=True, dry_run=True)
    assert ok(service.http.get("/items")) == before
    assert told["removals"] == [{"id": "3", "title": "Wig"}]
    assert told["changes"] == [{"id": "1", "title": "Hat", "fields": ["title"]}]
    done = load(text, remove_missing=True)
    for report in (told, done):
        assert [report[name] for name in ("added", "changed", "unchanged", "removed")] == [1, 1, 1, 1]


def test_an_item_whose_row_is_skipped_is_withheld_with_its_history_until_it_is_offered_again(service, load):
    on_sale = "id,title,url,stock\n1,Hat,/hat,3\n2,Cap,/cap,3\n"
    load(on_sale)
    assert sorted(shown(service, count=2)) == ["1", "2"]
    assert load(on_sale.replace("/hat,3", "/hat,0"))["withheld"] == [{"id": "1", "title": "Hat"}]
    load("id,title\n1,Top hat\n")
    load("id,title,status\n2,Another story,draft\n3,Third,\n", "other.csv")
    assert (sorted(shown(service, count=3)), item(service)["withheld"]) == (["2", "3"], "out of stock")
    load(on_sale)
    assert "1" in shown(service, count=3)
    assert ok(service.http.get("/slots/default/items/1"))["impressions"] == 2


def test_a_scheduled_post_that_is_published_early_starts_but_an_editors_embargo_stays(service, load):
    load("id,status,date\n1,future,2999-01-01\n2,publish,2020-01-01\n")
    ok(service.http.patch("/items/2", json={"starts_at": "2999-01-01T00:00:00Z"}))
    load("id,status,date\n1,publish,2020-01-01\n2,publish,2020-01-01\n")
    assert shown(service, count=2) == ["1"]


@pytest.mark.parametrize("form", ["jsonl", "csv"])
def test_an_export_puts_items_back_as_they_were(service, load, capfd, form):
    put_items(service, {"id": "1", "data": {"title": "Hat", "none": None}, "withheld": "draft"}, "2")
    before = ok(service.http.get("/items"))
    exported = run_ennui(service.env, capfd, "export", "items", "--format", form).out
    for item_id in "12":
        patch = {"data": {"more": 1}, "tags": ["x"], "ends_at": "2999-01-01T00:00:00Z", "withheld": "archived"}
        ok(service.http.patch(f"/items/{item_id}", json=patch))
    load(exported, f"items.{form}")
    assert ok(service.http.get("/items")) == before


def test_the_commands_dry_run_says_it_in_words(service, capfd, tmp_path):
    put_items(service, "Wig", "Hat", source="shop")
    (tmp_path / "a.csv").write_text("id,title\nHat,Top hat\n")
    arguments = ["import", tmp_path / "a.csv", "--source", "shop", "--remove-missing", "--dry-run"]
    status, out, err = run_ennui(service.env, capfd, *arguments)
    assert (status, json.loads(out)["id"]) == (0, "Hat")
    assert all(part in err for part in ("would remove 'Wig'", "would change 'Hat' 'Hat': 'title'", "1 removed"))
    status, _, err = run_ennui({"ENNUI_URL": "not an address"}, capfd, *arguments)
    assert (status, "removed is not known" in err) == (0, True)


def test_a_file_about_something_else_makes_nothing_public(service, load):
    load("id,title,url,status,tags,embargo\n1,A,/a,active,,\n2,B,/b,active,only:staff,\n3,C,/c,scheduled,,2999-01-01\n")
    load("id,stock\n1,0\n", "stock.csv")
    load("id,title,url,status\n1,Renamed,/a,private\n", "cms.csv")
    load("id,stock,state,section\n1,5,Texas,World\n2,5,Texas,World\n3,5,Texas,World\n", "stock.csv")
    load("id,status\n3,published\n", "cms.csv")
    assert (shown(service, count=3), item(service, "2")["tags"]) == ([], ["only:staff", "World"])
    load("id,status\n1,published\n", "cms.csv")
    assert shown(service, count=3) == ["1"]


def test_a_stock_list_withholds_and_offers_again(service, load):
    load(FULL)
    for stock, expected in ((0, []), (2, ["1"])):
        load(f"id,stock\n1,{stock}\n", "stock.csv")
        assert shown(service) == expected


def test_a_feed_clears_what_an_entry_has_lost_and_a_variants_empty_picture_clears_nothing(service, load):
    def feed(*extras):
        entries = "".join(f"<item><guid>{number}</guid>{extra}</item>" for number, extra in enumerate(extras, 1))
        return f"<rss><channel>{entries}</channel></rss>"

    load(feed("<sale_price>3</sale_price><expires>2020-01-01</expires><image>/a.jpg</image>"))
    load(feed("<expires/>", "<sale_price>4</sale_price>"))
    load("id,Variant Image\n1,\n")
    assert (item(service)["data"], item(service)["ends_at"]) == ({"image": "/a.jpg"}, None)


def test_imports_with_no_name_are_not_one_source(service):
    def upload(text):
        return ok(service.http.post("/items/import", content=text))

    upload("id,title,url,status\n1,Vote,/vote,\n")
    assert "--overwrite" in upload("id,title,url\n1,Derby,/derby\n")["bad_rows"][0]["cause"]
    assert upload("id,title,url,status\n1,Derby,/derby,draft\n")["withheld"] == []
    assert upload("id,title,url,status\n1,Vote,/vote,draft\n")["withheld"] == [{"id": "1", "title": "Vote"}]
    upload("id,title,url,status\n1,Vote today,/vote,\n")
    assert shown(service) == ["1"]


@pytest.mark.parametrize("header", ["Handle,Variant Inventory Qty,Note", "Handle,Available,Location"])
def test_a_count_of_nothing_withholds_only_what_the_shop_stops_selling(service, load, header):
    load(
        "Handle,Title,Variant Inventory Tracker,Variant Inventory Qty,Variant Inventory Policy\n"
        "tracked,A,shopify,3,deny\nuntracked,B,,0,deny\noversold,C,shopify,3,continue\n"
        "mixed,D,shopify,0,deny\nmixed,,,0,deny\n"
    )
    report = load(f"{header}\ntracked,0,\nuntracked,0,\noversold,0,\nmixed,0,\n", "stock.csv")
    assert [each["id"] for each in report["withheld"]] == ["tracked"]


def test_rows_with_no_title_correct_items_but_add_none_until_that_is_settled(service, load):
    load(FULL)
    assert load("id,author\n1,Ann\n", "authors.csv")["changed"] == 1
    more = "id,author\n1,Bob\n2,Cy\n"
    with pytest.raises(RefusedError, match="--column title='author'"):
        load(more, "authors.csv")
    assert item(service)["data"]["author"] == "Ann"
    report = load(more, "authors.csv", update_only=True)
    assert (report["changed"], report["items"], report["skipped"]) == (1, 1, {"not in the catalogue": 1})
    assert load(more, "authors.csv", column="title=")["added"] == 1


def test_an_unclear_price_is_named_and_neither_it_nor_an_ended_sale_erases_the_stored_one(service, load):
    load(FULL)
    (warning,) = load("id,title,price\n1,Fixed,1.299\n")["warnings"]
    assert (warning["line"], "'1.299' is ambiguous" in warning["cause"]) == (2, True)
    load("id,sale_price\n1,\n")
    assert (item(service)["data"]["title"], item(service)["price"]) == ("Fixed", 5)


def test_a_report_on_pages_sets_only_the_past_of_the_items_that_link_to_them(service, load):
    links = {"1": "http://www.quay.example/caf%C3%A9/?utm_source=rss#top", "2": "/seals", "3": "https://x.example/café"}
    put_items(service, *({"id": name, "data": {"url": url}, "source": "feed"} for name, url in links.items()))
    before = {name: item(service, name) for name in links}
    pages = "".join(f"https://quay.example/{page},3,40\n" for page in ("café", "seals", "about"))
    report = load(f"Top pages,Clicks,Impressions\n{pages}", tag="search", remove_missing=True)
    assert (report["added"], report["changed"], report["removed"]) == (1, 2, 0)
    past = {"past": {"impressions": 40, "clicks": 3}}
    assert [item(service, name) for name in links] == [before["1"] | past, before["2"] | past, before["3"]]
    (bad,) = load("Landing page,Clicks,Impressions\n/café,1,2\n")["bad_rows"]
    assert "'quay.example', 'x.example'" in bad["cause"]
    assert load("Page,Clicks,Impressions\n/café,1,2\n", url="https://x.example{Page}")["changed"] == 1


def test_a_report_on_an_items_old_address_does_not_bring_that_back(service, load):
    put_items(service, {"id": "/old", "data": {"url": "/new"}})
    load("Page,Clicks,Impressions\n/old,1,2\n")
    (stored,) = ok(service.http.get("/items"))["items"]
    assert (stored["data"], stored["past"]["clicks"]) == ({"url": "/new"}, 1)
