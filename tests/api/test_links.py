import pytest

from loadtest.harness.processes import wait_until
from tests.calls import ok, put_items, put_slot, recommend, recommend_many, totals
from tests.store.threaded import Threaded

URL, SECRET = "https://news.example/a?x=1", "https://news.example/secret"


def link_to(service, url=URL, slot="default", **fields):
    put_items(service, {"id": "a", "data": {"url": url}, **fields})
    return f"/click/{recommend(service, slot=slot)[0]['impression']}"


def test_a_link_records_once_and_always_redirects(service):
    link = link_to(service)
    assert (service.http.head(link).status_code, totals(service)["feedback"]) == (302, 0)
    for _ in range(2):
        assert service.http.get(link).headers["location"] == URL
    assert totals(service)["feedback"] == 1


@pytest.mark.parametrize(
    "header", [{"Sec-Purpose": "prefetch;prerender"}, {"Purpose": "prefetch"}, {"X-moz": "prefetch"}]
)
def test_a_prefetch_is_refused_uncached_and_the_click_after_it_counts(service, header):
    link = link_to(service)
    refusal = service.http.get(link, headers=header)
    assert (refusal.status_code, refusal.headers["cache-control"], totals(service)["feedback"]) == (403, "no-store", 0)
    assert (service.http.get(link).status_code, totals(service)["feedback"]) == (302, 1)


@pytest.mark.parametrize("url", ["javascript:alert(1)", " JavaScript:alert(1)", "data:text/html,x", None, 7])
def test_a_link_leads_only_to_the_web(service, url):
    response = service.http.get(link_to(service, url))
    assert (response.status_code, "location" in response.headers) == (404, False)


def test_a_url_cannot_add_headers(service):
    response = service.http.get(
        link_to(service, "https://news.example/\r\nSet-Cookie: a=b") + "?a=%0D%0ASet-Cookie:%20a"
    )
    assert (response.status_code, "set-cookie" in response.headers) == (302, False)


@pytest.mark.parametrize(
    ("url", "query", "target"),
    [
        ("/a", "utm_source=mail", "/a?utm_source=mail"),
        ("/a?x=1#part?y", "utm_source=mail&b=%26+%C3%A9&b&c=", "/a?x=1&utm_source=mail&b=%26+%C3%A9&b&c=#part?y"),
        ("/a?utm_source=rss&utm_term=t", "utm_source=mail", "/a?utm_term=t&utm_source=mail"),
        ("/?p=12", "p=99&%70=98&ref=mail", "/?p=12&ref=mail"),
    ],
)
def test_a_links_parameters_reach_the_items_address_but_cannot_bend_it(service, url, query, target):
    assert service.http.get(f"{link_to(service, url)}?{query}").headers["location"] == target


@pytest.mark.parametrize("closed", [{"tags": ["only:staff"]}, {"hidden": True}, {"starts_at": "2999-01-01T00:00:00Z"}])
def test_an_old_link_does_not_reveal_the_new_address_of_an_item_that_is_closed_to_it(service, closed):
    link = link_to(service)
    put_items(service, {"id": "a", "data": {"url": SECRET}} | closed)
    response = service.http.get(link)
    assert (response.status_code, "secret" in f"{response.headers} {response.text}") == (404, False)


def test_an_old_link_follows_a_correction_and_still_leads_where_it_always_did(service):
    put_slot(service, "staff", tags=["only:staff"])
    public, private = link_to(service), link_to(service, slot="staff", tags=["only:staff"])
    assert service.http.get(public).headers["location"] == URL
    put_items(service, {"id": "a", "data": {"url": SECRET}, "tags": ["only:staff"]})
    assert service.http.get(private).headers["location"] == SECRET
    put_items(service, {"id": "a", "data": {"url": "/moved"}, "tags": ["other"], "ends_at": "2020-01-01T00:00:00Z"})
    assert service.http.get(public).headers["location"] == "/moved"


def test_a_link_vouches_for_the_address_that_its_item_had_when_it_was_served(service):
    link_to(service)
    later = link_to(service, "/moved")
    put_items(service, {"id": "a", "data": {"url": "/moved"}, "hidden": True})
    assert service.http.get(later).headers["location"] == "/moved"


def test_in_an_outage_any_link_redirects_and_clicks_that_nobody_will_resend_count_afterwards(redis_server, tmp_path):
    with Threaded(redis_server.url, tmp_path) as service:
        link = link_to(service)
        (beacon,) = recommend(service)
        put_items(service, *map(str, range(500)))
        ok(service.http.post("/slots/default/retire", json={"id": "a"}))
        put_slot(service, policy={"name": "random"})
        recommend_many(service, 50, count=50)
    with Threaded(redis_server.url, tmp_path) as service:  # it has never served the item
        redis_server.stop()
        assert service.http.get(link).headers["location"] == URL
        body, from_page = {"impression": beacon["impression"]}, {"Origin": "https://news.example"}
        assert service.http.post("/feedback", json=body, headers=from_page).status_code == 503
        redis_server.start()
        wait_until(lambda: service.http.get("/slots/default").json().get("feedback") == 2)
