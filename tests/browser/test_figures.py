"""What the dashboard calls a count or a rate agrees with the exported events, on a running demo."""

import os
import re
import sys
from collections import Counter

import pytest
from playwright.sync_api import expect

from ennui.client import Client
from loadtest.harness.processes import wait_until
from tests.browser.dashboard.gestures import card
from tests.browser.test_demo import Demo

KINDS = {"impression": "views", "reward": "clicks"}


class Dashboard:
    def __init__(self, page, link, client):
        self.page, self.link, self.client = page, link, client
        self.events, self.cursor, self.opened_at = [], None, 0

    def export(self):
        while True:
            found = self.client.get("/slots/default/events", dict, cursor=self.cursor, limit=10_000)
            self.events, self.cursor = self.events + found["events"], found["next"]
            if not found["more"]:
                return self.events

    def read(self, view, selector, **place):
        """The text of each match, at one moment."""
        self.opened_at = len(self.export())
        self.page.goto("about:blank")
        self.page.goto(self.link + "".join(f"&{name}={value}" for name, value in {"view": view, **place}.items()))
        self.page.locator(selector).first.wait_for()
        return self.page.locator(selector).all_inner_texts()

    def check(self, figures, by=lambda _: None):
        """The audience goes on reading, so all must be true at one point of the log, since the view was opened."""
        counts = Counter()
        assert any(figures.values())
        for place, event in enumerate(self.export(), 1):
            counts[by(event), KINDS.get(event["event"])] += 1
            if place >= self.opened_at and all(counts[key] == value for key, value in figures.items()):
                return
        pytest.fail(f"{figures} were never true; they are now { ({key: counts[key] for key in figures}) }")


@pytest.fixture
def dashboard(page, tmp_path):
    with Demo([sys.executable, "-m", "ennui", "demo", "--port", "0"], tmp_path / "demo.log", dict(os.environ)) as demo:
        link = re.search(r"http://\S+", demo.log.read_text())[0]
        with Client(*link.split("/#key=")) as client:
            yield Dashboard(page, link, client)
        page.goto("about:blank")


def numbers(text):
    return [float(each.replace(",", "")) for each in re.findall(r"\d[\d,]*(?:\.\d+)?", text)]


def counted(name, views, clicks, percent=None):
    assert percent is None or percent == pytest.approx(100 * clicks / views, abs=0.051)
    return {(name, "views"): views, (name, "clicks"): clicks}


def test_each_views_figures_are_those_of_the_export(dashboard):
    client, read, check = dashboard.client, dashboard.read, dashboard.check
    wait_until(lambda: len(list(client.items())) > 20)
    client.patch_item("0", {"versions": [{"name": "b", "data": {"title": "Another headline"}}]})
    client.patch_slot("default", {"pinned": {"3": "0"}})
    wait_until(lambda: client.call("GET", "/slots/default/retirements", dict, query={"current": True})["retirements"])

    percent, clicks, views = numbers(read("overview", ".figures > div")[0])
    check(counted(None, views, clicks, percent))

    _, served, clicks = (numbers(each)[0] for each in read("report", ".figures > div"))
    check(counted(None, served, clicks))
    ids = {item.data["title"]: item.id for item in client.items()}
    rows = [row.split("\t") for row in read("report", "[aria-label='Leading items'] tbody tr")]
    check(
        {key: value for title, *row in rows for key, value in counted(ids[title], *numbers(" ".join(row))).items()},
        lambda event: event["id"],
    )

    rows = {row.split()[0]: numbers(row)[-3:-1] for row in read("experiments", "tbody tr")}
    check(counted("random", *rows["random"]) | counted("auto", *rows["auto"]), lambda event: event["variant"])

    (views,) = numbers(read("learned", "text=These are estimates")[0])
    check({("auto", "views"): views}, lambda event: event["variant"])

    rows = [numbers(row)[-4:] for row in read("catalogue", ".items li", sort="views", least=1)]
    figures = [counted(f"{item:.0f}", views, clicks, percent) for item, clicks, views, percent in rows]
    check({key: value for each in figures for key, value in each.items()}, lambda event: event["id"])

    views, clicks, percent, *forecast = (numbers(each)[0] for each in read("item", ".figures > div", id="0"))
    check(counted("0", views, clicks, percent), lambda event: event["id"])
    assert max(forecast, default=0) <= 100
    (row,) = read("item", "tr:has-text('Another headline')", id="0")
    check(counted("b", *numbers(row)[:3]), lambda event: event["version"])

    read("retired", ".items li")
    expect(card(dashboard.page, "Retired items")).to_contain_text("Variant: auto.")
    for row in dashboard.page.locator(".items li").evaluate_all(
        "rows => rows.map(row => [row.querySelector('a').hash, row.querySelector('small').innerText])"
    ):
        item, (clicks, views, percent, forecast, bar) = re.search(r"id=(\d+)", row[0])[1], numbers(row[1])
        own = Counter(each["event"] for each in dashboard.export() if (each["id"], each["variant"]) == (item, "auto"))
        counted(item, views, clicks, percent)
        assert (views <= own["impression"], clicks <= own["reward"], forecast <= bar <= 100) == (True, True, True)
