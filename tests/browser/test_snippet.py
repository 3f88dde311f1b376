"""ennui.js on the example homepage, served from another origin than the service."""

import json
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect

from ennui.client import Client
from tests.commands import run_ennui
from tests.sites import serving_folder

EXAMPLES = Path(__file__).parents[2] / "examples"
DEFAULT_HERO = "Night ferry returns after ten years"


@pytest.fixture
def client(service):
    with Client(service.url, service.key) as client:
        for slot in ("hero", "box"):
            client.put_slot(slot, {"confirm_views": True})
        yield client


@pytest.fixture
def site(service, tmp_path):
    with serving_folder(tmp_path) as url:
        for example in EXAMPLES.glob("*.*"):
            text = example.read_text(encoding="utf-8").replace("http://127.0.0.1:8080", url)
            (tmp_path / example.name).write_text(text.replace("http://127.0.0.1:8000", service.url), encoding="utf-8")
        yield url


def visit(page, site):
    page.goto(f"{site}/homepage.html")
    page.wait_for_selector("#box[data-ennui-state]", state="attached")


def events(client, slot, kind):
    return [event for event in client.get(f"/slots/{slot}/events", dict)["events"] if event["event"] == kind]


def wait_for(page, condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        page.wait_for_timeout(20)


def test_scrolling_to_an_item_and_clicking_through_records_one_view_and_one_click(page, site, client):
    client.put_items({"id": name, "data": {"title": name, "url": f"{site}/story.html?{name}"}} for name in "ab")
    visit(page, site)
    wait_for(page, lambda: events(client, "hero", "view"))
    assert (len(events(client, "box", "impression")), events(client, "box", "view")) == (1, [])

    link = page.locator("#box a")
    chosen = link.inner_text()
    link.scroll_into_view_if_needed()
    wait_for(page, lambda: events(client, "box", "view"))
    page.evaluate("scrollTo(0, 0)")
    link.click()
    page.wait_for_url(f"{site}/story.html?{chosen}")
    wait_for(page, lambda: events(client, "box", "reward"))
    assert [[event["id"] for event in events(client, "box", kind)] for kind in ("view", "reward")] == [[chosen]] * 2
    assert events(client, "hero", "reward") == []


def test_markup_in_a_title_stays_text_and_a_script_url_is_never_linked_or_redirected_to(page, site, client, service):
    title, url = "<script>window.ran = 1</script><b>Hi</b>", " JavaScript:window.ran = 1"
    client.put_items([{"id": "a", "data": {"title": title, "url": url, "image": url}}])
    visit(page, site)
    link = page.locator("#hero a")
    expect(link).to_have_text(title)
    link.click()
    assert (link.get_attribute("href"), page.locator("#hero img, #hero b").count()) == (None, 0)
    assert page.evaluate("window.ran") is None
    reply = service.http.get(client.click_url(client.recommend("hero").items[0].impression))
    assert "location" not in reply.headers


@pytest.mark.parametrize("fault", ["no items", "unknown slot", "timeout"])
def test_the_pages_own_content_stays_when_there_is_no_answer(page, site, client, console_errors, fault):
    if fault != "no items":
        client.put_items([{"id": "a", "data": {"title": "Chosen"}}])
    if fault == "unknown slot":
        client.delete_slot("hero")
    if fault == "timeout":
        page.route("**/recommend", lambda route: "hero" in route.request.post_data or route.continue_())
    visit(page, site)
    expect(page.locator("#hero[data-ennui-state=kept]")).to_have_text(DEFAULT_HERO)
    console_errors[:] = [error for error in console_errors if "404" not in error]


def test_recipe_a_hero_and_a_box_show_no_story_twice(page, site, client, service, capfd, tmp_path):
    assert run_ennui(service.env, capfd, "import", tmp_path / "stories.csv").status == 0
    for slot in ("hero", "box"):  # Both would put the same story first.
        client.put_slot(slot, {"policy": {"name": "fixed", "items": ["seals", "ferry", "bridge", "regatta"]}})
    visit(page, site)
    shown = page.eval_on_selector_all("[data-ennui-id]", "all => all.map(each => each.dataset.ennuiId)")
    assert shown == ["seals", "ferry", "bridge", "regatta"]


def test_recipe_related_articles_name_their_page_and_never_offer_it(page, site, client, service, capfd, tmp_path):
    assert run_ennui(service.env, capfd, "import", tmp_path / "stories.csv").status == 0
    client.put_slot("related", {"policy": {"name": "fixed", "items": ["ferry", "seals", "bridge", "regatta"]}})
    page.set_viewport_size({"width": 360, "height": 720})
    with page.expect_request("**/recommend") as sent:
        page.goto(f"{site}/article.html")
    page.wait_for_selector("#related[data-ennui-state=filled]")
    assert json.loads(sent.value.post_data)["context"] == {"device": "phone"}
    shown = page.eval_on_selector_all("[data-ennui-id]", "all => all.map(each => each.dataset.ennuiId)")
    assert shown == ["seals", "bridge", "regatta"]


def test_only_the_context_that_a_page_states_is_sent(page, site, client, service, tmp_path):
    asks = []
    page.on("request", lambda request: request.url.endswith("/recommend") and asks.append(request.post_data_json))
    visit(page, site)
    assert [ask.keys() & {"context", "about"} for ask in asks] == [set(), set()]

    (tmp_path / "stated.html").write_text(
        f"""<!doctype html><link rel="icon" href="data:,">
        <div id="box" data-ennui-slot="box" data-ennui-about="" data-ennui-context-time-of-day="night"
          data-ennui-context-referrer="search" data-ennui-context-plan=""><template></template></div>
        <script src="{service.url}/ennui.js" data-context-device="phone" data-context-referrer="none"></script>"""
    )
    page.goto(f"{site}/stated.html")
    page.evaluate("ennui.fill(box, {about: 'a', context: {device: 'tv'}})")
    stated = {"device": "phone", "referrer": "search", "time-of-day": "night"}
    assert [(ask.get("about"), ask["context"]) for ask in asks[2:]] == [
        (None, stated),
        ("a", stated | {"device": "tv"}),
    ]


def test_recipe_a_cached_page_gives_each_reader_a_token_of_their_own(page, site, client):
    client.put_items([{"id": "a", "data": {"title": "A", "url": f"{site}/story.html"}}])
    asks = []
    page.on("request", lambda request: request.url.endswith("/recommend") and asks.append(request.post_data))
    for readers in (1, 2, 3):
        visit(page, site)
        page.click("#hero a")
        wait_for(page, lambda: len(events(client, "hero", "reward")) == readers)  # noqa: B023
    assert len({json.loads(ask)["viewer"] for ask in asks} - {None}) == 1


@pytest.mark.parametrize(
    "template",
    [
        '<div style="display: contents"><a data-ennui-href="url" data-ennui-text="title"></a></div>',
        '<div style="display: contents"><p style="display: contents"><b data-ennui-text="title"></b></p></div>',
        '<a style="display: contents" data-ennui-href="url" data-ennui-text="title"></a>',
        '<div style="height: 2000vh" data-ennui-text="title"></div>',
    ],
    ids=["a root with no box", "two levels of them", "only text in it", "twenty windows tall"],
)
def test_a_view_is_reported_once_on_screen_whatever_the_templates_box(page, site, client, service, tmp_path, template):
    client.put_items([{"id": "a", "data": {"title": "A", "url": "/a"}}])
    (tmp_path / "homepage.html").write_text(
        f"""<!doctype html><link rel="icon" href="data:,"><div style="height: 200vh"></div>
        <div id="box" data-ennui-slot="box" style="display: grid"><template>{template}</template></div>
        <script src="{service.url}/ennui.js"></script>"""
    )
    visit(page, site)
    page.wait_for_timeout(300)
    assert events(client, "box", "view") == []
    page.evaluate("scrollTo(0, 2 * innerHeight)")
    wait_for(page, lambda: events(client, "box", "view"))


OWN_LIST = """<p data-ennui-id="a">Also the lead</p><ul id="box" data-ennui-slot="box">
  <template><li><a data-ennui-href="url" data-ennui-text="title"></a></li></template>
  <li>Editors' picks</li>
  <li data-ennui-id="b"><a href="#b">Own B</a></li><li data-ennui-id="a"><a href="#a">Own A</a></li>
  <li data-ennui-id="c"><a href="#c">Own C</a></li>
</ul><script src="{}/ennui.js" defer></script>"""


@pytest.mark.parametrize(
    ("catalogue", "texts", "state"),
    [
        ({"a": False, "b": False, "c": False}, ["Editors' picks", "Own B", "Own A", "Own C"], "filled"),
        ({"a": False, "b": True, "c": False}, ["Editors' picks", "Own A", "Own C"], "filled"),
        ({"a": False, "c": False}, ["Editors' picks", "Own B", "Own A", "Own C"], "kept"),
    ],
    ids=["whole", "one taken down", "one not in the catalogue"],
)
def test_under_the_baseline_policy_the_pages_own_items_stay_and_are_counted(
    page, site, client, service, tmp_path, catalogue, texts, state
):
    client.put_items({"id": name, "data": {"title": name}, "hidden": hidden} for name, hidden in catalogue.items())
    client.patch_slot("box", {"policy": {"name": "baseline"}})
    (tmp_path / "homepage.html").write_text('<link rel="icon" href="data:,">' + OWN_LIST.format(service.url))
    visit(page, site)
    expect(page.locator("#box li")).to_have_text(texts)
    expect(page.locator("#box")).to_have_attribute("data-ennui-state", state)

    client.patch_slot("box", {"policy": {"name": "fixed", "items": ["c"]}})
    page.evaluate("ennui.fill(box)")
    expect(page.locator("#box li")).to_have_text(["c"])
    client.patch_slot("box", {"policy": {"name": "baseline"}})
    page.evaluate("ennui.fill(box)")
    page.get_by_text("Own A").click()
    wait_for(page, lambda: events(client, "box", "reward"))
    last_served = [event for event in events(client, "box", "impression") if event["id"] == "a"][-1]
    assert [event["impression_id"] for event in events(client, "box", "reward")] == [last_served["impression_id"]]


def test_a_list_whose_items_are_all_taken_down_is_emptied(page, site, client, service, tmp_path):
    client.put_items({"id": name, "hidden": True} for name in "abc")
    client.patch_slot("box", {"policy": {"name": "baseline"}})
    (tmp_path / "homepage.html").write_text('<link rel="icon" href="data:,">' + OWN_LIST.format(service.url))
    visit(page, site)
    expect(page.locator("#box li")).to_have_text(["Editors' picks"])
