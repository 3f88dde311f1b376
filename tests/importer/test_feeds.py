import json

import pytest

from ennui.contract.imports import ImportOptions
from ennui.errors import EnnuiError
from ennui.importer import feeds
from ennui.importer.reading import read_catalogue
from tests.imports import ids, read, read_one

STORY = {"title": "Fish & <chips>", "url": "https://x.example/a?b=1&c=2", "image": "https://x.example/a.png"}
RECORD = {"id": "007", **STORY, "tags": ["food"]}
RSS = """
<?xml version="1.0"?><rss xmlns:media="http://search.yahoo.com/mrss/"><channel><title>The site</title>
<item><guid isPermaLink="false">007</guid><title>Fish &amp; &lt;chips></title><category>food</category>
<link>https://x.example/a?b=1&amp;c=2</link><enclosure url="/a.mp3" type="audio/mpeg"/>
<media:content url="https://x.example/a.png" medium="image"><media:title>A photo</media:title></media:content></item>
</channel></rss>"""
ATOM = """<feed xmlns="http://www.w3.org/2005/Atom" xml:base="https://x.example/"><entry><id>007</id>
<title type="html">&lt;b>Fish&lt;/b> &amp;amp; &amp;lt;chips&amp;gt;</title><category term="food"/>
<link rel="edit" href="/edit"/><link href="a?b=1&amp;c=2"/><link rel="enclosure" type="image/png" href="a.png"/>
<source><id>another</id><title>Another feed</title></source></entry></feed>"""
FORMS = {
    "RSS": RSS,
    "RSS with bare ampersands and HTML entities": RSS.replace("&amp;", "&").replace("<title>F", "<title>&nbsp;F"),
    "RSS with an undeclared prefix and a script after it": RSS.replace("xmlns:media", "x") + "<script>1 < 2</script>",
    "RSS with an element that feedparser trips over": RSS.replace("<link>", "<links>3</links><link>").replace(
        "&lt;chips>", "&amp;lt;chips>"
    ),
    "Atom": ATOM,
    "JSON Feed": json.dumps({"version": "1.1", "title": "The site", "authors": [{"name": "A"}], "items": [RECORD]}),
    "JSON": json.dumps([RECORD], indent=2),
    "JSON Lines": json.dumps(RECORD) + "\n",
    "JSON by id": json.dumps({"items": {"007": RECORD, "008": {"status": "draft"}}}),
    "JSON:API": json.dumps({"data": [{"id": "007", "attributes": STORY | {"tags": [{"name": "food"}]}}]}),
    "Ghost": json.dumps({"db": [{"data": {"posts": [RECORD], "users": [{"id": 1}]}}]}),
    "Ennui's own": json.dumps([{"id": "007", "data": STORY, "tags": ["food"]}]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_format_gives_the_same_story(form):
    (item,), _ = read_catalogue(FORMS[form].encode())
    assert (item.id, item.tags) == ("007", ["food"])
    assert {name: item.data[name] for name in STORY} == STORY


def test_an_entry_without_a_guid_is_known_by_its_link_resolved_against_the_feed():
    feed = '<?xml version="1.0" encoding="latin1"?><rss><channel><item><link>/é</link></item></channel></rss>'
    (item,), _ = read_catalogue(feed.encode("latin1"), ImportOptions(filename="https://x.example/news/feed"))
    assert item.id == "https://x.example/é"


@pytest.mark.parametrize(
    ("declared", "encoding"), [("iso-8859-15", "iso-8859-15"), ("utf-16", "utf-16"), ("", "cp1252")]
)
def test_a_feed_is_read_in_the_encoding_that_it_declares_or_shows(declared, encoding):
    title, declaration = "Crème brûlée à 5 €", declared and f'<?xml version="1.0" encoding="{declared}"?>'
    feed = f"{declaration}<rss><channel><item><guid>1</guid><title>{title}</title></item></channel></rss>"
    assert read_catalogue(feed.encode(encoding))[0][0].data["title"] == title


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ('{"items": [\n{"id": 0},\n\n{"title": "no id"},\n7]}', [4, 5]),
        ('{"id": 0}\n{"id": \n\n{"id": [1]}\n', [2, 4]),
        (f'{{"id": 0}}\n{{"id": 1, "x": {"[" * 40}{"]" * 40}}}\n{"[" * 100_000}', [2, 3]),
        ("\n<rss><channel>\n<item><guid>0</guid></item>\n<item><title>no id</title></item></channel></rss>", [4]),
    ],
    ids=["JSON", "JSON Lines", "nesting", "RSS"],
)
def test_a_bad_entry_is_reported_by_its_line(text, lines):
    items, report = read_catalogue(text.encode())
    assert ([item.id for item in items], [bad.line for bad in report.bad_rows]) == (["0"], lines)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (RSS[:-10], "line 6: the file is not valid XML"),
        ("<rss><channel/></rss>", "no items"),
        ("<Error>Access denied</Error>", "not an RSS or Atom feed"),
        ('<!DOCTYPE rss [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;">]><rss><channel>&b;</channel></rss>', "entities"),
        (FORMS["JSON"][:-5], "not valid JSON"),
        ('{"id": "not_found", "message": "No such feed"}', "no list of items"),
        ('{"errors": [{"id": "e1", "title": "Try later"}]}', "no list of items"),
        ("[" * 100_000, "limit of 32 levels"),
    ],
    ids=range(8),
)
def test_a_broken_feed_or_an_error_in_its_place_is_refused_whole(text, cause):
    with pytest.raises(EnnuiError, match=cause):
        read_catalogue(text.encode())


def rss(*entries):
    items = "".join(f"<item>{entry}</item>" for entry in entries)
    return f'<rss xmlns:m="http://search.yahoo.com/mrss/"><channel>{items}</channel></rss>'


def test_ids_stay_as_written_while_links_are_resolved():
    feed = """<feed xmlns="http://www.w3.org/2005/Atom" xml:base="/news/"><entry><id>7</id></entry>
    <entry><link xml:base="https://other.example/2027/" href="tides"/></entry></feed>"""
    items, _ = read(feed, filename="https://x.example/feed")
    assert [(item.id, item.data.get("url")) for item in items] == [
        ("7", None),
        ("https://x.example/news/tides", "https://other.example/2027/tides"),
    ]


@pytest.mark.parametrize(
    "entry",
    [
        '<m:content url="/a.mp4" medium="video"><m:thumbnail url="/a.png"/></m:content>',
        '<description>&lt;img src="/count" width="1">&lt;img src="a.png"></description>',
        '<enclosure url="/a.png"/><description>&lt;img src="/other.png"></description>',
    ],
)
def test_a_picture_is_found_wherever_a_feed_puts_it(entry):
    assert read_one(rss(f"<link>https://x.example/a</link>{entry}")).data["image"] == "https://x.example/a.png"


@pytest.mark.parametrize("written", ["Sat, 02 Jan 2027 07:00:00 EST", "2027-01-02 13:00", "2 Jan 2027 14:00:00 CEST"])
def test_a_feeds_date_is_in_the_zone_that_it_or_the_user_names(written):
    item = read_one(rss(f"<guid>1</guid><pubDate>{written}</pubDate>"), timezone="Europe/Paris")
    assert item.published_at.isoformat() == "2027-01-02T12:00:00+00:00"


@pytest.mark.parametrize("feed", [RSS, ATOM], ids=["RSS", "Atom"])
def test_a_feed_too_long_for_feedparser_reads_the_same(feed, monkeypatch):
    feed = feed.replace("<category", "<updated>2027-01-02T12:00:00+01:00</updated><category")
    usual = read_one(feed)
    monkeypatch.setattr(feeds, "_MOST_FOR_FEEDPARSER", 0)
    fields = {"id": True, "tags": True, "published_at": True, "data": set(STORY)}
    assert read_one(feed).model_dump(include=fields) == usual.model_dump(include=fields)


def test_a_feed_with_a_tag_left_open_is_read_as_a_part():
    feed = rss(*(f"<title>A</title><description>a<br>b</description><guid>{number}</guid>" for number in (1, 2)))
    assert ids(feed, filename="https://x.example/feed") == ["1", "2"]
    assert not read(feed)[1].complete


def test_a_json_feeds_posts_need_no_titles():
    assert ids({"version": "https://jsonfeed.org/version/1.1", "items": [{"id": "1", "content_text": "Hello"}]}) == [
        "1"
    ]
