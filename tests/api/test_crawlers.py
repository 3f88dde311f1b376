import pytest

from ennui.client import Client
from tests.calls import history, ok, put_items, put_slot, recommend, send, some_ids, teach, totals

CHROME = "AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0"
GOOGLEBOT = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"
CRAWLERS = [
    GOOGLEBOT,
    f"Mozilla/5.0 {CHROME} (compatible; GPTBot/1.2; +https://openai.com/gptbot)",
    "Slackbot-LinkExpanding 1.0 (+https://api.slack.com/robots)",
    "facebookexternalhit/1.1",
    "W3C-checklink/4.81 libwww-perl/6.67",
    "Mozilla/5.0 (compatible; LinkChecker/10.5)",
    "Mozilla/5.0 (compatible; FooBot; +http://foo.example)",
    "Scrapy/2.12.0 (+https://scrapy.org)",
    "NeverSeenBeforeBot/0.1 python-requests/2.32",
]
READERS = [
    "",
    *("python-requests/2.32.3", "curl/8.5.0", "axios/1.7.9", "node", "Go-http-client/2.0", "okhttp/4.12.0"),
    *("GuzzleHttp/7", "Java/21", "Faraday v2.12", "Amazon CloudFront", "Klaviyo/1.0", "k6/1.0 (https://k6.io/)"),
    "WordPress/6.8; https://spiders.example",
    "Mozilla/5.0 (Windows NT 5.1; rv:11.0) Gecko Firefox/11.0 (via ggpht.com GoogleImageProxy)",
    f"Mozilla/5.0 (Linux; Android 10; CUBOT X30) {CHROME} Mobile Safari/537.36",
    f"Mozilla/5.0 (Linux; Android 15; CPH2557 Build/AP3A.240617.008; wv) {CHROME} Mobile Safari/537.36",
]


@pytest.fixture
def item(service):
    put_items(service, {"id": "a", "data": {"url": "/a"}})
    return recommend(service)[0]


def counts(service):
    return [totals(service)[name] for name in ("impressions", "views", "feedback", "duplicate")]


def fetch_everything(service, item, agent):
    headers, token = {"User-Agent": agent}, item["impression"]
    answer = ok(service.http.get("/recommend", headers=headers))
    assert ([each["id"] for each in answer["items"]], answer["degraded"]) == (["a"], False)
    assert service.http.get(f"/view/{token}", headers=headers).status_code == 200
    assert service.http.get(f"/click/{token}", headers=headers).headers["location"] == "/a"


@pytest.mark.parametrize("agent", CRAWLERS)
def test_a_crawler_is_answered_and_leaves_the_click_to_the_reader(service, item, agent):
    fetch_everything(service, item, agent)
    receipt = service.http.post("/feedback", json={"impression": item["impression"]}, headers={"User-Agent": agent})
    assert (receipt.json(), counts(service)) == ({"status": "ignored"}, [1, 0, 0, 0])
    assert send(service, item) == "recorded"


@pytest.mark.parametrize("agent", READERS)
def test_servers_mail_proxies_and_apps_count(service, item, agent):
    fetch_everything(service, item, agent)
    assert counts(service) == [2, 1, 1, 0]


def test_a_page_made_for_a_crawler_has_links_that_work_and_count_nothing(service, item):
    with Client(service.url) as client:
        (served,) = client.recommend(user_agent=GOOGLEBOT).items
        assert service.http.get(client.click_url(served.impression)).headers["location"] == "/a"
        assert client.feedback(served.impression).status == "ignored"
    assert counts(service) == [1, 0, 0, 0]


def test_crawlers_move_no_policy_experiment_or_cap(service):
    put_items(service, *some_ids(3))
    exact = {"name": "ucb-threshold", "horizon": 1000, "delta": 0.1}
    put_slot(service, frequency_cap=1, variants=[{"name": "auto"}, {"name": "paper", "policy": exact}])
    teach(service, "item-1")
    before = (
        history(service, "item-1", variant="auto")["impressions"],
        ok(service.http.get("/slots/default/experiment")),
    )
    asks = [{"viewer": "ann", "count": 1 + number % 2} for number in range(800)]
    assert all(
        answer["items"] for answer in ok(service.http.post("/recommend", json=asks, headers={"User-Agent": GOOGLEBOT}))
    )
    assert (
        history(service, "item-1", variant="auto")["impressions"],
        ok(service.http.get("/slots/default/experiment")),
    ) == before
    assert recommend(service, viewer="ann")
