"""A page with speculation rules, whose links go through nginx to /click."""

import json

from loadtest.harness.gateway import Gateway
from loadtest.harness.processes import wait_until
from tests.calls import put_items, recommend, totals
from tests.sites import serving_folder


def test_prefetched_links_lose_no_click_and_cost_no_instance(everyday_page, instances, tmp_path):
    page, service = everyday_page, instances[0]
    rules = json.dumps({"prefetch": [{"where": {"selector_matches": "a"}, "eagerness": "immediate"}]})

    def calls():
        lines = map(json.loads, gateway.log.read_text().splitlines())
        return [line["upstream_status"] for line in lines if line["route"] == "/click/"]

    (tmp_path / "story.html").write_text("<h1>The story</h1>")
    with Gateway(tmp_path, [each.port for each in instances]) as gateway, serving_folder(tmp_path) as site:
        put_items(service, {"id": "a", "data": {"url": f"{site}/story.html"}})
        for clicks in range(3):
            link = f"{gateway.url}/click/{recommend(service)[0]['impression']}"
            html = f'<script type="speculationrules">{rules}</script><a href="{link}">Read</a>'
            (tmp_path / f"{clicks}.html").write_text(html)
            page.goto(f"{site}/{clicks}.html")
            wait_until(lambda: len(calls()) == 2 * clicks + 1, what="the prefetch")  # noqa: B023
            assert totals(service)["feedback"] == clicks
            page.click("a")
            page.wait_for_url(f"{site}/story.html")
            assert totals(service)["feedback"] == clicks + 1
    assert calls() == ["403", "302"] * 3
