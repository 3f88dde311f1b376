"""The recipes of docs/integrating.md in Python. The others are in browser/test_snippet.py and test_docs.py."""

import email
import email.policy
import re
import subprocess
import sys
from pathlib import Path
from statistics import mean

from ennui.client import Client
from ennui.contract.public import Feedback
from tests.commands import run_ennui
from tests.traffic import add_topics, play, topic_of

EXAMPLES = Path(__file__).parents[1] / "examples"
TOPICS = ["sport", "town", "nature", "travel"]


def test_an_email_goes_in_waves_and_counts_only_those_opened(service, capfd, tmp_path):
    run_ennui(service.env, capfd, "import", EXAMPLES / "stories.csv")
    (tmp_path / "recipients").write_text("\n".join(f"reader{number}@example.com" for number in range(35)))
    command = [sys.executable, EXAMPLES / "newsletter.py", tmp_path / "recipients", tmp_path / "outbox", "0"]
    waves = subprocess.check_output(command, env=service.env, text=True)
    assert re.findall(r"(\d+) of 35", waves) == ["10", "30", "35"]

    body = email.message_from_bytes(
        (tmp_path / "outbox/34.eml").read_bytes(), policy=email.policy.default
    ).get_content()
    for pixel in re.findall(r'src="(.+?)"', body):
        assert service.http.get(pixel).headers["content-type"].startswith("image/")
    assert "story.html?" in service.http.get(re.findall(r'href="(.+?)"', body)[0]).headers["location"]
    kinds = [event["event"] for event in service.http.get("/slots/newsletter/events?limit=1000").json()["events"]]
    assert [kinds.count(kind) for kind in ("impression", "view", "reward")] == [105, 3, 1]


def test_a_shop_keeps_its_languages_apart(service, capfd):
    for language in ("en", "fr"):
        url = f"https://shop.example/{language}/products/{{Handle}}"
        options = ["--tag", language, "--id-prefix", f"{language}-", "--url", url, "--remove-missing"]
        assert run_ennui(service.env, capfd, "import", EXAMPLES / f"shop-{language}.csv", *options).status == 0
    with Client(service.url, service.key) as client:
        client.put_slot("shop", {"segments": ["en", "fr"], "fields": ["title", "url", "Variant Price"]})
        answer = client.recommend("shop", count=10, segment="fr", tags=["fr"])
        assert len(client.recommend("shop", count=10, segment="en", tags=["en"]).items) == 2
    shown = {item.id: item.data for item in answer.items}
    assert (answer.segment, shown.keys()) == ("fr", {"fr-linen-shirt", "fr-wool-scarf"})
    url = "https://shop.example/fr/products/linen-shirt"
    assert shown["fr-linen-shirt"] == {"title": "Chemise en lin", "url": url, "Variant Price": "49.00"}


def test_a_box_of_related_articles_follows_the_page(service):
    add_topics(service, TOPICS, 10)
    with Client(service.url, service.key) as client:
        client.put_slot("related")
        play(
            service,
            150,
            lambda draw: {"slot": "related", "about": f"{draw.choice(TOPICS)}/{draw.randrange(10)}", "count": 3},
            lambda ask, item: 0.2 if topic_of(item) == topic_of(ask["about"]) else 0.04,
        )
        for topic in TOPICS:
            answers = [client.recommend("related", about=f"{topic}/0", count=3) for _ in range(10)]
            shown = [item.id for answer in answers for item in answer.items]
            assert f"{topic}/0" not in shown
            assert list(map(topic_of, shown)).count(topic) >= 24
        (kinship,) = [effect for effect in client.learned("related")["effects"] if effect["cause"] == "kinship"]
    assert re.fullmatch(r"Items on the page's own topic do .+ better", kinship["sentence"])


def test_for_you_follows_each_readers_clicks_in_other_slots_until_they_are_erased(service):
    add_topics(service, TOPICS, 40)
    liked = {f"reader-{number}": TOPICS[number % 4] for number in range(200)}

    def share_liked():
        answers = {viewer: client.recommend("for-you", viewer=viewer, count=3) for viewer in fans}
        return mean(topic_of(item.id) == fans[viewer] for viewer, answer in answers.items() for item in answer.items)

    with Client(service.url, service.key) as client:
        client.put_slot("for-you")
        play(
            service,
            30,
            lambda draw: {"slot": "for-you", "viewer": draw.choice(list(liked)), "count": 3},
            lambda ask, item: 0.3 if topic_of(item) == liked[ask["viewer"]] else 0.04,
        )
        fans = {f"fan-{number}": TOPICS[number % 4] for number in range(40)}
        for viewer, favourite in fans.items():
            for topic in sorted(TOPICS, key=lambda topic: topic != favourite):
                for item in client.recommend(viewer=viewer, tags=[topic], count=4).items:
                    if topic == favourite:
                        client.feedback(item.impression)
        assert share_liked() > 0.7
        for viewer in fans:
            client.erase_viewer(viewer)
        assert share_liked() < 0.45


def test_a_token_cached_for_many_readers_is_flagged(service):
    with Client(service.url, service.key) as client:
        client.put_items([{"id": "a"}])
        (cached,) = client.recommend().items
        assert client.slot("default")["warnings"] == []
        client.feedback_many([Feedback(impression=cached.impression)] * 300)
        assert "duplicate" in str(client.slot("default")["warnings"])
