"""Small files as publishers export them, by command and by upload; and what only the command does with an address."""

import gzip
import os
from pathlib import Path

import pytest

from ennui.importer import feeds
from tests.calls import ok
from tests.commands import RefusedError, run_ennui
from tests.sites import QuietHandler, serving

SAMPLES = Path(__file__).parents[1] / "data/imports"
TIDES, SEALS = "https://quay.example/tides", "https://quay.example/seals"
STORY = {"title": "Tide tables", "url": TIDES}
RIGHT = {
    "ghost.json": {"p1": {"title": "Tide tables", "image": "/content/images/t.jpg", "tags": ["Sea"]}},
    "woocommerce-german.csv": {"11": {"title": "Teekanne", "image": "https://shop.example/i/1.jpg", "tags": ["Küche"]}},
    "woocommerce-hidden.xml": {},
    "tags-then-category.rss": {TIDES: STORY | {"tags": ["sea", "boats", "Town"]}},
    "script-after-feed.rss": {TIDES: STORY},
    "picture-in-description.rss": {TIDES: STORY | {"image": f"{TIDES}.jpg"}},
    "relative-link.rss": {"/tides": STORY},
    "news-sitemap.xml": {TIDES: STORY},
    "contentful.json": {"e1": {"title": "Tide tables"}},
    "search-console.csv": {
        TIDES: {"url": TIDES, "past": {"impressions": 1200, "clicks": 31}},
        SEALS: {"url": SEALS, "past": {"impressions": 950, "clicks": 7}},
    },
}


def stored(service):
    def gist(item):
        fields = item["data"] | item
        return {name: fields[name] for name in ("title", "url", "image", "tags", "past") if fields.get(name)}

    return {item["id"]: gist(item) for item in ok(service.http.get("/items"))["items"]}


@pytest.mark.parametrize("name", RIGHT)
def test_a_sample_gives_its_items(service, load, name):
    assert load((SAMPLES / name).read_bytes(), name)["bad_rows"] == []
    assert stored(service) == RIGHT[name]


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("unusual-columns.csv", {"id": "Ref"}, "'Story heading', 'Desk'.*--column title=.*'Web address'"),
        ("unusual-columns.csv", {"id": "Ref", "dry_run": True}, "--column title="),
        ("empty-id-column.csv", {}, "'Product Id' is empty"),
    ],
)
def test_an_unclear_sample_is_refused_by_name(service, load, name, options, cause):
    with pytest.raises(RefusedError, match=cause):
        load((SAMPLES / name).read_bytes(), name, **options)
    assert stored(service) == {}


def test_a_failure_in_the_commands_reader_is_not_blamed_on_the_file(capfd, monkeypatch):
    monkeypatch.setattr(feeds, "as_written", None)
    status, _, err = run_ennui({}, capfd, "import", SAMPLES / "relative-link.rss")
    assert (status, "ennui: Ennui's reader failed" in err, "damaged" in err) == (1, True, False)


@pytest.mark.parametrize("fault", ["raise KeyError", "import os; os.abort()"])
def test_a_failure_in_an_uploads_reader_is_not_blamed_on_the_file(start_service, tmp_path, fault):
    (tmp_path / "python_calamine.py").write_text(
        f"import resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n{fault}"
    )
    service = start_service(PYTHONPATH=os.pathsep.join([str(tmp_path), *filter(None, [os.getenv("PYTHONPATH")])]))
    failure = service.http.post("/items/import", content="id\n1\n")
    assert (failure.status_code, failure.json()["detail"][:21]) == (500, "Ennui's reader failed")


def site(pages, asked):
    """By path: a body, a body and its content type, or where to redirect to."""

    class Handler(QuietHandler):
        def do_GET(self):  # noqa: N802
            asked.append(self.path)
            if (page := pages.get(self.path)) is None:
                return self.send_error(404)
            body, kind = page if isinstance(page, tuple) else (page, "application/xml")
            self.send_response(302 if isinstance(body, str) else 200)
            self.send_header(*(("Location", body) if isinstance(body, str) else ("Content-Type", kind)))
            self.end_headers()
            return isinstance(body, str) or self.wfile.write(body)

    return serving(Handler)


def test_a_moved_feeds_links_follow_it_and_its_ids_do_not(service, capfd):
    entries = "<item><link>tides</link></item><item><guid>7</guid><link>seals</link></item>"
    with site({"/old/feed": "/new/feed", "/new/feed": f"<rss><channel>{entries}</channel></rss>".encode()}, []) as url:
        run_ennui(service.env, capfd, "import", f"{url}/old/feed")
    assert stored(service) == {f"{url}/old/tides": {"url": f"{url}/new/tides"}, "7": {"url": f"{url}/new/seals"}}


@pytest.mark.parametrize(("charset", "encoding"), [("koi8-r", "koi8-r"), ("iso-8859-1", "utf-8")])
@pytest.mark.parametrize(
    "form", ["<rss><channel><item><guid>я</guid><title>Да</title></item></channel></rss>", "id,title\nя,Да"]
)
def test_the_charset_that_http_gives_is_used_unless_the_text_is_utf8(service, capfd, form, charset, encoding):
    with site({"/": (form.encode(encoding), f"text/xml; charset={charset}")}, []) as url:
        assert "guessed" not in run_ennui(service.env, capfd, "import", url).err
    assert stored(service) == {"я": {"title": "Да"}}


def index(*addresses):
    maps = "".join(f"<sitemap><loc>{address}</loc></sitemap>" for address in addresses)
    return f"<sitemapindex>{maps}</sitemapindex>".encode()


def test_an_index_of_sitemaps_is_followed_within_its_own_site(service, capfd):
    plain, strayed = f"<urlset><url><loc>{TIDES}</loc></url><url><loc>{SEALS}</loc></url></urlset>".encode(), []
    pages = {"/all.xml.gz": gzip.compress(plain), "/news": (SAMPLES / "news-sitemap.xml").read_bytes()}
    with site(pages, []) as url, site({}, strayed) as elsewhere:
        pages |= {"/": index(f"{url}/all.xml.gz", f"{url}/more"), "/more": index(f"{url}/news")}
        assert run_ennui(service.env, capfd, "import", url, "--remove-missing").status == 0
        assert stored(service) == {TIDES: STORY, SEALS: {"url": SEALS}}
        pages |= {"/": index(f"{elsewhere}/a", f"{url}/away", f"{url}/gone", f"{url}/news"), "/away": f"{elsewhere}/b"}
        status, out, err = run_ennui(service.env, capfd, "import", url, "--remove-missing")
    assert (status, out, strayed) == (1, "0 added, 0 changed, 1 unchanged, 0 removed\n", [])
    assert "another site" in err


def test_nothing_is_fetched_for_an_index_in_a_file(load):
    with site({}, asked := []) as url, pytest.raises(RefusedError, match="index of other sitemaps"):
        load(index(f"{url}/news"), "sitemap.xml")
    assert asked == []
