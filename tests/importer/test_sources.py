"""Ghost, Contentful, WooCommerce, sitemaps and analytics, in each of their layouts."""

import csv
import io
import json
from datetime import UTC, datetime

import pytest

from ennui.contract.imports import ImportOptions
from ennui.errors import InvalidError
from ennui.importer.formats import read_entries
from tests.imports import ids, read, read_one, workbook, zipped

NOON = datetime(2027, 1, 2, 12, tzinfo=UTC)

POST = {"id": "p", "title": "Tides", "slug": "tides", "status": "published", "visibility": "paid", "type": "post"}
POST |= {"feature_image": "__GHOST_URL__/t.jpg", "published_at": "2027-01-02 12:00:00", "lexical": "x" * 300_000}
TAGS = [{"id": 1, "name": "Sea"}, {"id": 2, "name": "#import"}]
TABLES = {
    "products": [{"id": "tier", "name": "Free"}],
    "posts": [POST, POST | {"id": "about", "type": "page"}, POST | {"id": "letter", "status": "sent"}],
    "tags": TAGS,
    "posts_tags": [{"post_id": "p", "tag_id": 2}, {"post_id": "p", "tag_id": 1}],
}


@pytest.mark.parametrize(
    "document",
    [{"db": [{"data": TABLES}]}, {"meta": {}, "data": TABLES}, {"posts": [POST | {"tags": TAGS}], "meta": {}}],
    ids=["export", "migration", "API"],
)
def test_ghost_gives_its_published_posts(document):
    item = read_one(document, url="https://x.example/{slug}/", timezone="Asia/Tokyo")
    assert (item.id, item.tags, item.published_at, item.data["image"]) == (
        "p",
        ["Sea"],
        NOON,
        "https://x.example/t.jpg",
    )


def test_ghosts_pages_are_read_when_asked_for():
    assert ids({"db": [{"data": TABLES}]}, items="pages") == ["about"]


def test_a_ghost_post_for_some_members_is_shown_and_never_links_to_where_it_was_copied_from():
    post = POST | {"visibility": "status:-free", "canonical_url": "https://elsewhere.example/tides"}
    export = json.dumps({"db": [{"data": {"posts": [post, POST | {"id": "q"}]}}]})
    items, report = read(zipped(**{"site.json": export, "content/images/t.webp": "RIFF"}))
    assert [item.data.get("url") for item in items] == [None, None]
    assert "--url 'https://example.com/{slug}'" in " ".join(report.notes)


def link(kind, name):
    return {"sys": {"type": "Link", "linkType": kind, "id": name}}


def entry(name, kind, fields, **sys):
    return {"sys": {"id": name, "type": "Entry", "contentType": link("ContentType", kind), **sys}, "fields": fields}


def localised(thing):
    return thing | {"fields": {name: {"en-US": value} for name, value in thing["fields"].items()}}


STORY = {"heading": "Tides", "slug": "tides", "hero": link("Asset", "a"), "categories": [link("Entry", "c")]}
ASSET = {"sys": {"id": "a", "type": "Asset"}, "fields": {"file": {"url": "//x.example/a", "contentType": "image/png"}}}
CATEGORY = entry("c", "category", {"name": "Sea"})


def space():
    entries = [
        entry("e", "story", STORY, version=2, publishedVersion=1, firstPublishedAt=NOON.isoformat()),
        entry("draft", "story", STORY, version=1),
        entry("old", "story", STORY, version=3, archivedVersion=2),
        CATEGORY,
    ]
    return {
        "contentTypes": [{"sys": {"id": "story"}, "name": "Story", "displayField": "heading"}],
        "entries": list(map(localised, entries)),
        "assets": [localised(ASSET)],
        "locales": [{"code": "de"}, {"code": "en-US", "default": True}],
    }


def test_a_contentful_export_gives_the_published_entries_that_have_pages():
    (item,), report = read(space())
    assert (item.id, item.tags, item.published_at, report.skipped) == ("e", ["Sea"], NOON, {"draft": 1, "archived": 1})
    assert (item.data["title"], item.data["image"]) == ("Tides", "https://x.example/a")


def test_contentfuls_locale_and_content_type_are_asked_for_where_the_file_does_not_settle_them():
    export = space()
    export["entries"][0]["fields"]["heading"]["de"] = "Gezeiten"
    assert read_one(export).data["title"] == "Tides"
    assert [read_one(export, locale="de").data[name] for name in ("title", "slug")] == ["Gezeiten", "tides"]
    with pytest.raises(InvalidError, match="'en-US', 'de'; choose with --locale"):
        read({"items": export["entries"]})
    export["entries"][-1]["fields"]["slug"] = {"en-US": "sea"}
    with pytest.raises(InvalidError, match="'story', 'category'; choose with --items"):
        read(export)
    assert ids(export, items="category") == ["c"]


def test_contentfuls_categories_are_not_taken_for_its_products_for_having_slugs():
    entries = [entry("p", "product", {"name": "Pot", "price": 9}), entry("c", "category", {"slug": "kitchen"})]
    with pytest.raises(InvalidError, match="'product', 'category'; choose with --items"):
        read({"entries": list(map(localised, entries))})


def test_a_contentful_headline_outranks_the_editors_label_and_unpublished_edits_are_named():
    export = space()
    assert "not yet published" not in " ".join(read(export)[1].notes)
    export["contentTypes"][0]["displayField"] = "internalName"
    export["entries"][0]["fields"]["internalName"] = {"en-US": "Blog: tides, 2nd try"}
    export["entries"][0]["sys"]["version"] = 3
    (item,), report = read(export)
    assert (item.data["title"], "sys.edited" in item.data) == ("Tides", False)
    assert "'e' had edits that were not yet published" in " ".join(report.notes)


def test_contentfuls_delivery_api_keeps_slugs_as_ids_and_tells_of_its_next_page():
    story = entry("e", "story", STORY | {"title": "Tides"}, locale="en-US", createdAt=NOON.isoformat(), revision=1)
    page = {"total": 3, "skip": 1, "limit": 1, "items": [story], "includes": {"Asset": [ASSET], "Entry": [CATEGORY]}}
    item = read_one(page)
    assert (item.id, item.tags, item.published_at, item.data["image"]) == (
        "tides",
        ["Sea"],
        NOON,
        "https://x.example/a",
    )
    assert read_entries(json.dumps(page).encode(), ImportOptions()).paging.next == {"skip": 2}


WOOCOMMERCE = (
    "id type sku name published featured visibility short long from to tax class instock stock low backorders alone"
    " kg l w h reviews note sale regular categories tags shipping images limit expiry parent"
)
PRODUCTS = [
    {"type": "variable", "sku": "pot", "categories": "Kitchen", "tags": "tea", "images": "https://x.example/1"},
    {"type": "variation", "parent": "pot", "regular": "9,90", "instock": "0"},
    {"type": "variation, virtual", "parent": "id:0", "regular": "12,50", "sale": "11,50"},
    *({"published": mark} for mark in ("'-1", "-1.0", "0", "2")),
    *({"visibility": mark} for mark in ("hidden", "search")),
    {"instock": "0"},
]


def woocommerce(header, products=PRODUCTS):
    usual = {"type": "simple", "name": "Pot", "published": 1, "featured": 0, "visibility": "visible", "instock": 1}
    rows = [usual | {"id": number, "tax": "taxable"} | product for number, product in enumerate(products)]
    csv.DictWriter(text := io.StringIO(), header, extrasaction="ignore").writerows([header, *rows])
    return text.getvalue()


RUNES = {key: f"ᚠ{at}" + " (ᚢ)" * (key in ("kg", "l", "w", "h")) for at, key in enumerate(WOOCOMMERCE.split())}


def test_a_whole_woocommerce_export_is_read_in_a_language_that_nothing_knows():
    (item,), report = read(woocommerce(RUNES))
    assert (item.id, item.tags, item.price) == ("0", ["tea", "Kitchen"], 11.5)
    assert (item.data["title"], item.data["image"]) == ("Pot", "https://x.example/1")
    assert report.skipped == {"variation": 2, "draft": 3, "unpublished": 3, "out of stock": 1}


@pytest.mark.parametrize(
    ("starts", "ends", "price", "is_unclear"),
    [
        ("2020-01-01 0:00:00", "2020-02-01 23:59:59", 30, False),
        ("2099-01-01 0:00:00", "", 30, False),
        ("2020-01-01 0:00:00", "2099-02-01 23:59:59", 20, False),
        ("", "01/02/2099", 20, True),
    ],
)
def test_a_woocommerce_sale_holds_only_on_its_days(starts, ends, price, is_unclear):
    (item,), report = read(woocommerce(RUNES, [{"sale": 20, "regular": 30, "from": starts, "to": ends}]))
    assert (item.price, "--dates" in " ".join(report.notes)) == (price, is_unclear)


def test_a_sales_days_that_were_not_recognised_are_named():
    _, report = read("ID,Type,Nom,Tarif promo,Fin de promo\n1,simple,Pot,20,2020-02-01 23:59:59\n")
    assert "'Fin de promo' may hold its days" in " ".join(report.notes)


def test_woocommerces_names_and_categories_become_plain_text():
    item = read_one(woocommerce(RUNES, [{"name": "Cup &amp; pot", "categories": "Home\xa0>\xa0Tea &amp; coffee\0"}]))
    assert (item.data["title"], item.tags) == ("Cup & pot", ["Home", "Tea & coffee"])


def test_a_column_for_the_odd_external_link_does_not_hide_that_products_have_none():
    export = "ID,Type,Name,External URL\n1,simple,Pot,\n2,simple,Cup,\n3,external,Jug,https://x.example/jug\n"
    assert "Most rows have no link. --url" in " ".join(read(export)[1].notes)


@pytest.mark.parametrize("parent", ["pot", "id:1"])
def test_a_variations_price_finds_its_product_when_columns_were_moved(parent):
    export = f"Nom,UGS,ID,Type,Tarif régulier,Parent\nPot,pot,1,variable,,\nBleu,,2,variation,9,{parent}\n"
    assert read_one(export).price == 9


SOME_COLUMNS = ("id", "type", "name", "published", "visibility", "instock", "categories")


@pytest.mark.parametrize(
    "names",
    [
        "ID,Type,Nom,Publié,Visibilité dans le catalogue,En stock ?,Catégories",
        "ID,タイプ,名前,公開済み,カタログに表示,在庫の有無,カテゴリー",
        "Kimlik,Tür,İsim,Yay\u0131mlanm\u0131ş,Katalogda görünürlük,Stokta?,Kategoriler",
    ],
)
def test_some_of_woocommerces_columns_are_known_by_their_translations(names):
    item = read_one(woocommerce(dict(zip(SOME_COLUMNS, names.split(","), strict=True))))
    assert (item.id, item.data["title"], item.tags) == ("0", "Pot", ["Kitchen"])


def test_some_columns_in_an_unknown_language_are_asked_about():
    export = woocommerce(dict(zip(SOME_COLUMNS, "ᚠᚢᚦᚨᚱᚾᚷ", strict=True)))
    with pytest.raises(InvalidError, match=r"'ᚨ', 'ᚾ' may tell.*--column status="):
        read(export)
    assert ids(export, column=["title=ᚦ", "status=ᚨ", "stock=ᚾ"]) == ["0"]


@pytest.mark.parametrize("header", ["ID,Tipus,Nom,Publicat,Visibilitat", "ID,,Név,Közzétéve,Láthatóság"])
def test_drafts_are_asked_about_though_the_title_is_known_and_the_type_is_left_out(header):
    names = {key: name for key, name in zip(SOME_COLUMNS, header.split(","), strict=False) if name}
    export, title = woocommerce(names, [{}, {"published": "-1"}]), f"title={names['name']}"
    with pytest.raises(InvalidError, match=f"'{names['published']}' may tell"):
        read(export, column=[title])
    assert ids(export, column=[title, f"status={names['published']}"]) == ["0"]


def test_a_sitemap_gives_its_news_and_first_picture_and_takes_no_edit_for_a_date():
    (news, other), _ = read(
        """<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:n="urn:news" xmlns:i="urn:image">
        <url><i:image><i:loc>https://x.example/1.jpg</i:loc><i:title>A boat</i:title></i:image>
        <i:image><i:loc>https://x.example/2.jpg</i:loc></i:image><loc> https://x.example/a?b=1&c=2 </loc>
        <n:news><n:publication><n:name>Quay</n:name></n:publication><n:title><![CDATA[Tides]]></n:title>
        <n:publication_date>2027-01-02T13:00+01:00</n:publication_date>
        <n:keywords>sea, boats</n:keywords></n:news></url>
        <url><loc>https://x.example/b</loc><lastmod>2027-01-02</lastmod></url></urlset>"""
    )
    assert (news.id, news.tags, news.published_at) == ("https://x.example/a?b=1&c=2", ["sea", "boats"], NOON)
    assert (news.data["title"], news.data["image"], other.published_at) == ("Tides", "https://x.example/1.jpg", None)
    assert ids("https://x.example/a\nhttps://x.example/b\n") == ["https://x.example/a", "https://x.example/b"]


def test_a_sitemap_may_list_a_page_twice_and_escape_its_title_twice():
    news = "<news><title><![CDATA[Ann&#8217;s tides]]></title></news>"
    pages = (f"<url><loc>https://x.example/a</loc><lastmod>2027-01-0{day}</lastmod>{news}</url>" for day in (1, 2))
    assert read_one(f"<urlset>{''.join(pages)}</urlset>").data["title"] == "Ann\u2019s tides"


PAGE = "https://x.example/a"
QUERIES = "Top queries,Clicks,Impressions,CTR,Position\ntides,5,50,10%,1\n"
PAGES = f"Top pages,Clicks,Impressions,CTR,Position\n{PAGE},31,1200,2.58%,4\n"
GA4 = "# ----------\n# Landing page\n# ----------\n#\n# All Users\n# Start date: 20270101\n"
ORGANIC = "Organic Google Search"
REPORTS = {
    "zip": zipped(**{"Queries.csv": QUERIES, "Pages.csv": PAGES, "Filters.csv": f"Filter,Value\nPage,{PAGE}\n"}),
    "workbook": workbook(
        Suchanfragen={"A1": ["Häufigste Suchanfragen", "Klicks", "Impressionen"], "A2": ["ebbe", 5, 50]},
        Seiten={"A1": ["Die häufigsten Seiten", "Klicks", "Impressionen", "CTR"], "A2": [PAGE, 31, 1200, 0.0258]},
    ),
    "French": f"Pages les plus populaires;Clics;Impressions;CTR;Position\n{PAGE};31;1\u202f200;2,58 %;4,1\n",
    "an unknown language": f'ᚠ,ᚢ,ᚦ,ᚨ,ᚱ\n{PAGE},31,1.200,"2,58%",4\n',
    "links to headings": f"{PAGES}{PAGE}#tides,0,1100,0%,4\n",
    "API": {"rows": [{"keys": [PAGE], "clicks": 31, "impressions": 1200, "ctr": 0.0258, "position": 4.1}]},
    "GA4": f"{GA4}Nth day,Views\n0000,5\n\n{GA4}Landing page + query string,Country,{ORGANIC} clicks,"
    f"{ORGANIC} impressions,{ORGANIC} click through rate\n,,32,1202,0.03,Grand total\n"
    f"{PAGE}?utm_source=a,FR,30,1000,0.03\n(not set),FR,1,2,0.5\n{PAGE},DE,1,200,0.005\n",
}


@pytest.mark.parametrize("form", REPORTS)
def test_every_report_gives_the_same_past(form):
    item = read_one(REPORTS[form])
    assert (item.id, item.data, dict(item.past)) == (PAGE, {"url": PAGE}, {"impressions": 1200, "clicks": 31})


def test_counts_that_a_report_lacks_or_has_twice_are_asked_for():
    views = f"{GA4}Page path and screen class,Views,Key events\n/a,40,3\n"
    (item,), report = read(views)
    assert (item.past, "'Views', 'Key events'" in report.notes[0]) == (None, True)
    assert read_one(views, column=["impressions=Views", "clicks=Key events"]).past.clicks == 3
    with pytest.raises(InvalidError, match="'June Impressions', 'May Impressions'"):
        read(f"Top pages,June Clicks,May Clicks,June Impressions,May Impressions\n{PAGE},1,2,3,4\n")


def test_a_rate_is_not_a_count_whatever_its_name():
    report = f"Sivut,Klikkaukset,Impressiot,Klikkausprosentti\n{PAGE},31,1200,2.58%\n"
    assert dict(read_one(report).past) == {"impressions": 1200, "clicks": 31}


def test_ga4s_advertisements_and_placeholders_say_nothing_of_a_page():
    item = read_one(f"{GA4}Page path,Page title,Publisher ad impressions,Publisher ad clicks\n/a,(not set),200,3\n")
    assert (item.past, item.data) == (None, {"url": "/a"})


def test_one_path_on_two_hosts_is_two_pages():
    header = f"{GA4}Page path,Hostname,Impressions,Clicks\n"
    items, _ = read(f"{header}/a,x.example,100,1\n/a,shop.x.example,50,5\n/a,www.x.example,20,2\n")
    assert {item.id: item.past.clicks for item in items} == {"https://x.example/a": 3, "https://shop.x.example/a": 5}
    assert read_one(f"{header}/a,x.example,100,1\n").id == "/a"


def test_ga4s_report_on_products_gives_their_past():
    item = read_one(f"{GA4}Item ID,Items viewed in list,Items clicked in list\npot,1200,31\n")
    assert (item.id, dict(item.past)) == ("pot", {"impressions": 1200, "clicks": 31})
