"""The recipes of docs/integrating.md that need no browser. The others are in browser/test_snippet.py."""

import email
import email.policy
import re
import subprocess
import sys
from pathlib import Path

from ennui.client import Client
from ennui.contract.public import Feedback
from tests.commands import run_ennui

EXAMPLES = Path(__file__).parents[1] / "examples"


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


def test_a_token_cached_for_many_readers_is_flagged(service):
    with Client(service.url, service.key) as client:
        client.put_items([{"id": "a"}])
        (cached,) = client.recommend().items
        assert client.slot("default")["warnings"] == []
        client.feedback_many([Feedback(impression=cached.impression)] * 300)
        assert "duplicate" in str(client.slot("default")["warnings"])
