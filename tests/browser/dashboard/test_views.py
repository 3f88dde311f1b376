import re

from playwright.sync_api import expect

from tests.browser.dashboard.gestures import card, tab
from tests.traffic import add_stories, add_topics, read, read_by_device

HOSTILE = '<img src=x onerror="window.hacked=1"><script>window.hacked=1</script> & "${1}'
VERSUS_RANDOM = {"variants": [{"name": "rotation", "policy": {"name": "random"}}, {"name": "ennui"}]}


def drawn(page, label):
    return page.get_by_role("img", name=label).locator("svg").first


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_it_asks_for_the_key_and_refuses_a_wrong_one(page, service, console_errors):
    page.goto(service.url)
    page.get_by_label("Admin key").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("That key is wrong, or has been ended.")
    assert "401" in console_errors.pop()

    page.keyboard.type(service.key)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Sign out").click()
    page.reload()
    expect(page.get_by_label("Admin key")).to_be_visible()


def test_an_empty_install_shows_the_next_step_and_no_key_in_the_address(visit, service):
    page = visit()
    expect(page.locator("[aria-current=step]")).to_contain_text("Add your items")
    assert service.key not in page.url
    for name, text in [
        ("Retired", "Nothing has been retired yet."),
        ("Learned", "This appears once people see an item twice"),
        ("Experiments", "No experiment is running"),
    ]:
        tab(page, name)
        expect(page.get_by_text(text)).to_be_visible()
    page.get_by_role("link", name="Catalogue").click()
    expect(page.get_by_text("No items yet.")).to_be_visible()

    add_stories(service, 3)
    page.get_by_role("link", name="default").click()
    expect(page.locator("[aria-current=step]")).to_contain_text('data-ennui-slot="default"')


def test_a_busy_slot_explains_itself_in_every_view_on_a_dark_phone(page, visit, service):
    add_stories(service, 12)
    service.http.put("/slots/default", json=VERSUS_RANDOM)
    read(service, 40, lambda item: 0.5 if item in ("s0", "s1") else 0.02, count=2, viewers=4000)
    totals = service.http.get("/slots/default").json()
    retirement = service.http.get("/slots/default/retirements?current=true").json()["retirements"][0]
    experiment = service.http.get("/slots/default/experiment").json()
    elsewhere = []
    page.on("request", lambda request: request.url.startswith(service.url) or elsewhere.append(request.url))
    page.set_viewport_size({"width": 360, "height": 720})
    page.emulate_media(color_scheme="dark")

    visit()
    expect(page.locator(".figures")).to_contain_text(f"{totals['feedback']:,} clicks, 8,000 views")
    expect(page.locator(".figures")).to_contain_text(f"lift over rotation+{experiment['variants'][1]['lift']:.1%}")
    expect(card(page, "Showing now").get_by_role("listitem").first).to_contain_text(re.compile(r"Story [01]\D?\d+%"))
    expect(page.get_by_text("Every item has been tried")).to_be_visible()
    expect(drawn(page, "Click rate over time")).to_be_visible()
    expect(drawn(page, "Views over time")).to_be_visible()
    page.get_by_role("link", name="Week").click()
    expect(card(page, "Views an hour")).to_be_visible()
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(18, 20, 21)"
    assert fits(page)

    tab(page, "Learned")
    expect(drawn(page, "Clicks by view")).to_be_visible()
    expect(drawn(page, "Clicks by position")).to_be_visible()
    expect(page.get_by_text("half of all clicks arrive within")).to_be_visible()
    assert fits(page)

    tab(page, "Experiments")
    expect(page.get_by_text(experiment["verdict"])).to_be_visible()
    expect(page.get_by_role("row").filter(has_text="Winner")).to_contain_text("ennui")
    expect(drawn(page, "Lift over rotation")).to_be_visible()
    assert fits(page)

    tab(page, "Retired")
    card(page, "Retired items").get_by_role("link").first.click()
    expect(page.get_by_role("heading", level=1)).to_have_text(f"Story {retirement['id'][1:]}")
    expect(page.get_by_text(retirement["reason"])).to_be_visible()
    life = drawn(page, "Click rate over this item's views")
    expect(life.get_by_text("Retired")).to_be_visible()
    expect(life.locator(".mark-area path")).to_have_count(1)
    expect(life.locator("line[stroke-dasharray]")).to_have_count(1)
    assert fits(page)
    assert elsewhere == []


def test_it_warns_before_fresh_items_run_out_unless_more_keep_arriving(visit, service):
    add_stories(service, 10)
    for number in range(9):
        service.http.post("/recommend", json={"candidates": [f"s{number}"]})
    warning = visit().get_by_text("Fresh items are running out: 1 of 10 left to try.")
    expect(warning).to_be_visible()

    now = service.http.get("/slots/default/overview").json()["now"]
    service.http.put("/items", json=[{"id": "news", "starts_at": now}]).raise_for_status()
    expect(visit().get_by_text("1 came today")).to_be_visible()
    expect(warning.page.get_by_text("running out")).to_be_hidden()


def test_hostile_text_stays_text_in_every_view(page, visit, service):
    item_id, slot, variant = f"a/b?c#d%20{HOSTILE}", '<b onclick="x">&', "<i>datum['x']"
    data = {"title": HOSTILE, "url": "javascript:window.hacked=1", "image": "data:image/svg+xml,<svg/>"}
    service.http.put("/items", json=[{"id": item_id, "data": data, "tags": ["<u>"]}]).raise_for_status()
    variants = [{"name": variant, "policy": {"name": "random"}}, {"name": "<u>two"}]
    service.http.put(f"/slots/{slot}", json={"variants": variants}).raise_for_status()
    read(service, 10, slot=slot, viewers=1000)

    def is_only_text(text):
        expect(page.get_by_role("main")).to_contain_text(text)
        assert page.locator("body :is(b, i, u, script, main img, [href^=javascript])").count() == 0

    visit("overview", slot)
    is_only_text(HOSTILE)
    service.http.post(f"/slots/{slot}/retire", json={"id": item_id}).raise_for_status()
    for view, text in [("retired", HOSTILE), ("learned", variant), ("settings", slot), ("catalogue", "<u>")]:
        visit(view, slot)
        is_only_text(text)
    page.get_by_role("link", name=HOSTILE).click()
    is_only_text("Retired by an editor.")
    visit("experiments", slot)
    expect(page.locator("ennui-chart svg")).to_contain_text(f"Lift over {variant}")
    is_only_text(variant)
    assert page.evaluate("window.hacked") is None


def test_effects_and_an_untried_items_prior_are_told_as_text_on_a_phone(page, visit, service):
    tag = HOSTILE + "W" * 60
    add_topics(service, [tag, "town", "nature"], 5)
    expect(card(visit("learned"), "What matters here")).to_contain_text("Nothing is clear yet.")
    read_by_device(service, {"&lt phone": tag, "desk": "town", "tv": "nature"})
    service.http.put("/items", json=[{"id": "new", "tags": [tag]}]).raise_for_status()
    page.set_viewport_size({"width": 360, "height": 720})
    for view, title, sentence in [
        ("learned", "What matters here", f"{re.escape(tag)} does .+ better where device is &lt phone"),
        ("item", "Its starting estimate", f"Its tag {re.escape(tag)} makes"),
    ]:
        expect(card(visit(view, id="new"), title)).to_contain_text(re.compile(sentence))
        assert page.locator("body :is(b, i, script, main img)").count() == 0
        assert fits(page)


def test_updates_keep_the_focus_and_what_was_typed(page, visit, service):
    page.clock.install()
    add_stories(service, 3)
    service.http.post("/recommend", json={"candidates": ["s0"]})
    link = card(visit(), "Showing now").get_by_role("link", name="Story 0")
    link.focus()
    service.http.post("/recommend", json=[{"candidates": ["s1"]}] * 3)
    page.clock.fast_forward(2000)
    expect(card(page, "Showing now").get_by_role("listitem")).to_contain_text(["Story 1", "Story 0"])
    expect(link).to_be_focused()

    tab(page, "Settings")
    page.get_by_label("Only items tagged").fill("half typ")
    service.http.put("/slots/default", json={"pinned": {"1": "s2"}})
    page.clock.fast_forward(2000)
    expect(card(page, "Pinned items")).to_be_visible()
    expect(page.get_by_label("Only items tagged")).to_have_value("half typ")
    expect(page.get_by_label("Only items tagged")).to_be_focused()


def test_an_outage_is_told_and_a_missing_item_is_named(page, visit, console_errors):
    expect(card(visit(), "Get started")).to_be_visible()
    page.context.set_offline(True)
    page.get_by_role("button", name="Pause updates").click()
    expect(page.get_by_role("alert")).to_contain_text("The service is not answering.")
    expect(card(page, "Get started")).to_be_visible()
    page.context.set_offline(False)
    page.get_by_role("button", name="Resume updates").click()
    expect(page.get_by_role("alert")).to_be_hidden()

    expect(visit("item", id="gone").get_by_role("alert")).to_contain_text("there is no item 'gone'")
    assert all("Failed to load resource" in error for error in console_errors)
    console_errors.clear()


def test_the_api_reference_lists_every_route_and_links_its_models(page, service):
    paths = service.http.get("/openapi.json").json()["paths"]
    page.goto(f"{service.url}/docs")
    expect(page.locator("summary .badge:first-child")).to_have_count(sum(map(len, paths.values())))
    page.get_by_text("/slots/{name}/overview").click()
    page.get_by_role("link", name="Overview", exact=True).click()
    expect(page.get_by_text("Eligible items never shown in this slot.")).to_be_in_viewport()
