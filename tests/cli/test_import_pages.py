"""Sources that come a page at a time."""

import json
from contextlib import contextmanager
from urllib.parse import parse_qs, urlsplit

import pytest

from ennui import limits
from tests.calls import ok
from tests.commands import run_ennui
from tests.sites import QuietHandler, serving

PER_PAGE = 10


def wordpress(posts, page, pages):
    return posts, {"X-WP-TotalPages": pages}


def link_header(posts, page, pages):
    return posts, {"Link": f'</feed?page={page + 1}>; rel="next"'} if page < pages else {}


def json_feed(posts, page, pages):
    return {"items": posts} | ({"next_url": f"/feed?page={page + 1}"} if page < pages else {}), {}


def json_api(posts, page, pages):
    return {"data": posts, "links": {"next": {"href": f"?page={page + 1}"} if page < pages else None}}, {}


def hydra(posts, page, pages):
    return {"hydra:member": posts, "hydra:view": {"hydra:next": f"/feed?page={page + 1}"} if page < pages else {}}, {}


def list_of_links(posts, page, pages):
    return {"items": posts, "links": [{"rel": "next", "href": f"/feed?page={page + 1}"}][: page < pages]}, {}


def ghost(posts, page, pages):
    return {"posts": posts, "meta": {"pagination": {"next": page + 1 if page < pages else None}}}, {}


def atom(posts, page, pages):
    link = f'<link rel="next" href="/feed?page={page + 1}"/>' * (page < pages)
    entries = "".join(f"<entry><id>{post['id']}</id></entry>" for post in posts)
    return f'<feed xmlns="http://www.w3.org/2005/Atom">{entries}{link}</feed>', {}


class Site:
    def __init__(self, form):
        self.form, self.ids, self.asked, self.before_page = form, list(range(25)), [], lambda page: None

    @contextmanager
    def running(self):
        site = self

        class Handler(QuietHandler):
            def do_GET(self):  # noqa: N802
                page = int(parse_qs(urlsplit(self.path).query).get("page", [1])[0])
                site.asked.append((page, self.headers.get("Authorization")))
                if site.before_page(page) == "fail":
                    return self.send_error(500)
                posts = [{"id": each, "title": f"Post {each}"} for each in site.ids[(page - 1) * PER_PAGE :][:PER_PAGE]]
                body, headers = site.form(posts, page, -(-len(site.ids) // PER_PAGE))
                self.send_response(200)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                return self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

        with serving(Handler) as url:
            yield f"{url}/feed"


@pytest.fixture
def follow(service, capfd):
    def follow(url):
        finished = run_ennui(service.env, capfd, "import", url, "--remove-missing", "--source", "site")
        return finished, {int(item["id"]) for item in ok(service.http.get("/items"))["items"]}

    return follow


@pytest.mark.parametrize("form", [wordpress, link_header, json_feed, json_api, hydra, list_of_links, ghost, atom])
def test_every_page_is_read_and_only_what_left_them_all_is_removed(follow, form):
    site = Site(form)
    with site.running() as url:
        finished, stored = follow(url)
        assert (finished.status, stored) == (0, set(range(25)))
        site.ids = [27, 26, 25, *range(24)]
        finished, stored = follow(url)
    assert (finished.out, stored) == ("3 added, 0 changed, 24 unchanged, 1 removed\n", set(site.ids))


def spoil_with_a_failure(site, _):
    site.before_page = lambda page: page == 3 and "fail"


def spoil_with_a_cache_that_ignores_the_page(site, _):
    site.form = lambda _, page, pages: wordpress([{"id": 25}], page, pages)


def spoil_with(**facts):
    def spoil(site, _):
        site.form = lambda posts, *_: ({"items": posts, **facts}, {})

    return pytest.param(spoil, id=json.dumps(facts))


def spoil_with_the_limit(_, monkeypatch):
    monkeypatch.setattr(limits, "IMPORT_PAGES", 2)


@pytest.mark.parametrize(
    "spoil",
    [
        *(spoil_with_a_failure, spoil_with_a_cache_that_ignores_the_page, spoil_with_the_limit),
        *(spoil_with(next_url="/feed"), spoil_with(offset="itrA/recB"), spoil_with(cursor="abc")),
        *(spoil_with(total="26"), spoil_with(page=1, total_pages=3), spoil_with(page={"totalElements": 26})),
        spoil_with(pageInfo={"hasNextPage": True}),
    ],
)
def test_a_partial_read_loads_what_it_got_says_so_and_removes_nothing(follow, monkeypatch, spoil):
    site = Site(json_feed)
    with site.running() as url:
        follow(url)
        site.ids.insert(0, 25)
        spoil(site, monkeypatch)
        finished, stored = follow(url)
    assert (finished.status, stored) == (1, set(range(26)))
    assert "Nothing was removed, since only part of the source was read" in finished.err


def test_shopifys_storefront_is_read_until_a_page_is_not_full(follow):
    with Site(lambda posts, *_: ({"products": posts}, {})).running() as url:
        finished, stored = follow(url.replace("/feed", f"/products.json?limit={PER_PAGE}"))
    assert (finished.status, stored) == (0, set(range(25)))


def test_starting_on_a_later_page_removes_nothing(follow):
    with Site(wordpress).running() as url:
        follow(url)
        assert follow(f"{url}?page=2")[1] == set(range(25))


def test_a_post_that_slips_back_a_page_in_mid_reading_is_not_removed(follow):
    site = Site(json_feed)
    with site.running() as url:
        follow(url)
        site.before_page = lambda page: page == 2 and 0 in site.ids and site.ids.remove(0)
        assert 10 in follow(url)[1]


def test_a_password_goes_to_every_page_and_no_page_is_asked_of_another_site(follow):
    site, other = Site(json_feed), Site(json_feed)
    with site.running() as url, other.running() as elsewhere:
        site.form = lambda posts, page, _: (
            {"items": posts, "next_url": f"{url if page == 1 else elsewhere}?page={page + 1}"},
            {},
        )
        finished, stored = follow(url.replace("//", "//ann:secret@"))
    assert (stored, other.asked, "another site" in finished.err) == (set(range(20)), [], True)
    assert site.asked == [(1, "Basic YW5uOnNlY3JldA=="), (2, "Basic YW5uOnNlY3JldA==")]


def test_one_uploaded_page_fetches_and_removes_nothing(service, follow):
    site = Site(json_feed)
    with site.running() as url:
        follow(url)
        site.asked.clear()
        page = {"items": [{"id": "0", "title": "Post 0"}], "next_url": f"{url}?page=2"}
        report = ok(service.http.post("/items/import?source=site&remove_missing=true", json=page))
    assert (report["complete"], report["removed"], site.asked) == (False, 0, [])


def test_a_bad_row_is_named_by_its_page(follow):
    site = Site(json_feed)
    site.form = lambda posts, page, pages: json_feed(posts + [7] * (page == 2), page, pages)
    with site.running() as url:
        assert "page 2, line 1: an item must be an object" in follow(url)[0].err
