"""An editor's day, and what a slip or a colleague cannot undo."""

import random

import pytest
from playwright.sync_api import expect

from tests.browser.dashboard.gestures import card, press, problem_at, tab, told
from tests.calls import click_all, ok, put_items, put_slot, recommend_many, shown
from tests.traffic import add_stories, read, settings_of


@pytest.fixture
def key_for(service):
    return lambda role: ok(service.http.post("/keys", json={"name": f"night {role}", "role": role}))["key"]


def stored(service, item_id):
    return ok(service.http.get(f"/items/{item_id}"))


def test_an_editor_adds_schedules_and_corrects_an_item_and_it_is_on_record(visit, service, key_for):
    page = visit("catalogue", key=key_for("editor"))
    press(page, "Add an item")
    page.get_by_label("Headline").fill("Teh ferry")
    page.get_by_label("Link").fill("example.org/ferry")
    press(page, "Add item")
    expect(problem_at(page, "Link")).to_contain_text("whole address")
    page.get_by_label("Link").fill("https://example.org/ferry")
    page.get_by_label("Show from").fill("2999-01-01T09:00")
    press(page, "Add item")
    expect(page.get_by_text("It can be shown from Jan 1, 2999, 9:00")).to_be_visible()
    expect(page.get_by_role("button", name="Delete")).to_be_hidden()

    press(page, "Edit")
    page.get_by_label("Headline", exact=True).fill("The ferry")
    page.get_by_label("Show from").fill("")
    press(page, "Save")
    expect(page.get_by_role("heading", level=1)).to_have_text("The ferry")
    assert len(shown(service)) == 1
    page.get_by_role("link", name="Changes").click()
    expect(page.get_by_role("listitem").first).to_contain_text("night editor edited The ferry")
    expect(page.get_by_role("listitem").first).to_contain_text("headline: Teh ferry → The ferry")


def test_a_reader_is_offered_no_change(visit, service, key_for):
    put_items(service, "a", versions=[{"name": "b", "data": {"title": "B"}}])
    put_slot(service, pinned={"1": "a"}, variants=[{"name": "one"}, {"name": "two"}])
    read(service)
    key = key_for("reader")
    for view, text in [
        ("item", "Headline test"),
        ("settings", "Pinned items"),
        ("experiments", "Running"),
        ("catalogue", "Testing"),
    ]:
        page = visit(view, key=key, id="a")
        expect(page.get_by_role("main")).to_contain_text(text)
        expect(page.get_by_role("main").locator("button:enabled")).to_have_count(0)
    expect(page.get_by_role("link", name="Keys")).to_be_hidden()


def test_a_headline_is_added_wins_and_is_kept(visit, service):
    add_stories(service, 1)
    page = visit("item", id="s0")
    press(page, "Add a version")
    page.get_by_label("Headline", exact=True).fill("Better")
    press(page, "Add version")
    expect(card(page, "Headline test")).to_contain_text("None is clearly better yet.")
    draw = random.Random(0)
    for _ in range(10):
        items = recommend_many(service, 200)
        click_all(service, [item for item in items if draw.random() < (0.4 if item["version"] else 0.05)])
    expect(card(page, "Headline test")).to_contain_text("“Better” is clearly better.")
    press(page.get_by_role("row").filter(has_text="Winner"), "Keep")
    expect(page.get_by_role("heading", level=1)).to_have_text("Better")
    assert "versions" not in stored(service, "s0")


def test_a_pin_asks_before_it_displaces_another_and_a_boost_has_an_end(visit, service):
    add_stories(service, 2)
    page = visit("item", id="s1")
    press(page, "Pin")
    put_slot(service, pinned={"1": "s0"})
    press(page.get_by_role("dialog"), "Pin")
    expect(problem_at(page, "Position")).to_contain_text("“Story 0” is pinned there")
    press(page.get_by_role("dialog"), "Pin")
    press(page, "Boost")
    page.get_by_label("Until").fill("2999-01-01T09:00")
    press(page.get_by_role("dialog"), "Boost")
    expect(page.get_by_text("Boosted × 2, until Jan 1, 2999")).to_be_visible()
    assert settings_of(service)["pinned"] == {"1": "s1"}


def test_a_double_click_does_not_undo_itself(visit, service):
    add_stories(service, 1)
    page = visit("item", id="s0")
    page.get_by_role("button", name="Take down").click()
    page.get_by_role("button", name="Put back").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    press(page, "Retire")
    told(page, "Retired")
    assert stored(service, "s0")["hidden"]


def test_a_stale_form_keeps_a_colleagues_work(visit, service):
    add_stories(service, 1)
    page = visit("item", id="s0")
    press(page, "Edit")
    ok(service.http.patch("/items/s0", json={"data": {"title": "Theirs"}, "tags": ["kept"]}))
    page.get_by_label("Headline", exact=True).fill("Mine")
    press(page, "Save")
    expect(problem_at(page, "Headline")).to_contain_text("set this to “Theirs”")
    assert stored(service, "s0")["data"]["title"] == "Theirs"
    press(page, "Save")
    told(page, "Saved")
    assert (stored(service, "s0")["data"]["title"], stored(service, "s0")["tags"]) == ("Mine", ["kept"])


def test_settings_follow_the_store_keep_unsaved_edits_and_ask_before_a_restart(visit, service):
    page = visit("settings")
    put_slot(service, wait=7200, variants=[{"name": "one"}, {"name": "two"}])
    expect(page.get_by_label("Hours to wait")).to_have_value("2")
    page.get_by_label("Hours to wait").fill("9999")
    page.get_by_label("Only items tagged").fill("sport ")
    tab(page, "Learned")
    expect(card(page, "Boredom")).to_be_visible()
    tab(page, "Settings")
    press(page, "Save changes")
    expect(problem_at(page, "Hours to wait for a click")).to_contain_text("2160")
    page.get_by_label("Hours to wait").fill("2")
    page.get_by_label("Goal").fill("purchase")
    press(page, "Save changes")
    expect(page.get_by_role("dialog")).to_contain_text("The running experiment ends")
    press(page, "Save and start afresh")
    told(page, "Saved")
    assert (settings_of(service)["tags"], settings_of(service)["goal"]) == (["sport"], "purchase")


def test_a_dialog_left_open_does_not_end_a_colleagues_experiment(visit, service):
    put_slot(service, variants=[{"name": "one"}, {"name": "two"}])
    page = visit("experiments")
    press(page, "End experiment")
    put_slot(service, variants=[{"name": "one"}, {"name": "three"}])
    press(page.get_by_role("dialog"), "End experiment")
    expect(page.get_by_role("alert")).to_contain_text("A colleague has already ended or replaced")
    assert len(settings_of(service)["variants"]) == 2


def test_taken_down_items_are_listed_and_back_keeps_the_filter(visit, service):
    add_stories(service, 3)
    ok(service.http.patch("/items/s1", json={"hidden": True}))
    page = visit("catalogue")
    page.get_by_text("Filter and sort").click()
    page.get_by_label("State").select_option("Taken down")
    expect(page.get_by_text("1 of 3 items.")).to_be_visible()
    page.get_by_role("link", name="Story 1").click()
    page.get_by_role("link", name="Back to the catalogue").click()
    expect(page.get_by_role("listitem")).to_have_count(1)


def test_a_hung_service_is_told_and_a_chart_that_failed_loads_again(page, visit, service, console_errors):
    add_stories(service, 1)
    read(service)
    page.route("**/charts.js", lambda route: route.abort())
    expect(visit().get_by_role("img", name="Click rate over time").locator("svg")).to_be_visible()
    assert "Failed to load" in console_errors.pop()
    page.mouse.wheel(0, 2000)
    page.route("**/overview?*", lambda _: None)
    expect(page.get_by_role("alert")).to_be_in_viewport(timeout=10_000)
