from playwright.sync_api import expect

from tests.browser.dashboard.gestures import choose_file, press, problem_at, told
from tests.calls import put_items, shown
from tests.traffic import add_stories, settings_of


def test_the_catalogue_is_paged_and_searched_by_keyboard(visit, service):
    add_stories(service, 60)
    page = visit("catalogue")
    rows = page.get_by_role("listitem")
    expect(rows).to_have_count(25)
    first_page = rows.all_text_contents()
    for number in (2, 3):
        page.get_by_role("link", name="Next").press("Enter")
        expect(page.get_by_text(f"Page {number}")).to_be_visible()
    expect(rows).to_have_count(10)
    assert not set(rows.all_text_contents()) & set(first_page)

    page.get_by_label("Search").press_sequentially("RY 42")
    expect(rows).to_have_count(1)
    rows.get_by_role("link").press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Story 42")
    expect(page.get_by_role("main")).to_be_focused()


def test_an_upload_loads_the_good_rows_and_names_the_bad(visit, service):
    page = visit()
    press(page, "Upload a file")
    choose_file(page, b"id,title,starts_at\na,First,2020-06-01 09:00\nb,Second,not a date\nc,Third,\n")
    expect(page.get_by_role("list", name="The first items").get_by_role("listitem")).to_contain_text(["First", "Third"])
    page.get_by_label("Time zone").select_option("Asia/Tokyo")
    page.get_by_text("More options").click()
    page.get_by_label("Tag every item").fill("news")
    page.keyboard.press("Tab")
    expect(page.get_by_role("list", name="The first items")).to_contain_text("news")
    assert service.http.get("/items").json()["total"] == 0
    press(page, "Upload")
    expect(page.get_by_role("dialog")).to_contain_text("2 items found. 2 added.")
    expect(page.get_by_role("dialog")).to_contain_text("Line 3:")
    press(page, "Done")
    expect(page.get_by_text("2 items ready to show.")).to_be_visible()
    assert service.http.get("/items/c").json()["tags"] == ["news"]
    assert service.http.get("/items/a").json()["starts_at"] == "2020-06-01T00:00:00Z"


def test_an_upload_says_what_is_unclear_and_the_form_settles_it(visit, service, console_errors):
    page = visit()
    press(page, "Upload a file")
    choose_file(page, b"id,Story heading,Desk,price\na,First,Town,1.299\n")
    expect(page.get_by_role("alert")).to_contain_text("Set “Headline column” to 'Story heading'")
    assert "422" in console_errors.pop()
    page.get_by_label("Headline column").select_option("Story heading")
    page.get_by_label("Tags column").select_option("Desk")
    expect(page.get_by_role("dialog")).to_contain_text("price '1.299' is ambiguous; set “Decimal mark” to point")
    press(page, "Upload")
    press(page, "Done")
    item = service.http.get("/items/a").json()
    assert (item["data"]["title"], item["tags"]) == ("First", ["Town"])


def test_an_items_page_shows_what_the_catalogue_knows(visit, service):
    put_items(service, "a", published_at="2020-06-15T12:00:00Z", past={"impressions": 1200, "clicks": 31}, price=1299.5)
    cells = visit("item", id="a").get_by_role("region", name="What the catalogue knows").get_by_role("cell")
    expect(cells).to_contain_text(["Jun 15, 2020", "31 clicks in 1,200 views", "1,299.50"])


def test_an_item_is_pinned_retired_revived_and_taken_down(visit, service):
    add_stories(service, 3)
    page = visit("item", id="s1")
    press(page, "Pin")
    page.get_by_label("Position").fill("2")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Unpin")).to_be_focused()
    assert settings_of(service)["pinned"] == {"2": "s1"}
    press(page, "Unpin")
    told(page, "Unpinned")
    assert settings_of(service)["pinned"] == {}

    for button, done, served in [
        ("Retire", "Retired", False),
        ("Revive", "Revived", True),
        ("Take down", "Taken down", False),
        ("Put back", "Put back", True),
    ]:
        press(page, button)
        told(page, done)
        assert ("s1" in shown(service, count=3)) == served


def test_a_slot_is_created_edited_and_deleted(visit, service, console_errors):
    page = visit()
    press(page, "+ New slot")
    page.get_by_label("Name").fill("default")
    press(page, "Create slot")
    expect(page.get_by_role("alert")).to_have_text("There is already a slot with this name.")
    page.get_by_label("Name").fill("hero")
    press(page, "Create slot")

    page.get_by_label("How items are chosen").select_option("Epsilon-greedy")
    page.get_by_label("Epsilon", exact=True).fill("2")
    page.get_by_label("Only items tagged").fill("news\nlocal, free\n")
    page.get_by_label("Most times one person").fill("3")
    page.get_by_label("Hours to wait").fill("0.5")
    page.get_by_label("only once it is on screen").check()
    press(page, "Save changes")
    expect(problem_at(page, "Epsilon")).to_have_text("It should be less than or equal to 1")
    assert "422" in console_errors.pop()

    service.http.put("/slots/hero", json={"segments": ["a colleague's"], "pinned": {"1": "x"}})
    before = settings_of(service, "hero")
    page.get_by_label("Epsilon", exact=True).fill("0.25")
    press(page, "Save changes")
    told(page, "Saved")
    press(page, "Unpin")
    told(page, "Unpinned")
    assert settings_of(service, "hero") == before | {
        "policy": {"name": "epsilon-greedy", "epsilon": 0.25},
        "tags": ["news", "local, free"],
        "frequency_cap": 3,
        "wait": 1800,
        "confirm_views": True,
        "pinned": {},
    }

    press(page, "Delete slot")
    press(page.get_by_role("dialog"), "Delete slot")
    expect(page.get_by_role("heading", level=1)).to_have_text("Default slot")
    assert service.http.get("/slots").json()["slots"] == ["default"]
    console_errors[:] = [error for error in console_errors if "404" not in error]  # an update may be under way


def test_an_experiment_is_started_and_ended(visit, service):
    add_stories(service, 3)
    page = visit("experiments")
    press(page, "Start an experiment")
    press(page, "Add a variant")
    third = page.get_by_role("group").last
    third.get_by_label("Name").fill("editors")
    third.get_by_label("Parts of the traffic").fill("25")
    third.get_by_label("How items are chosen").select_option("Fixed list")
    for number in (2, 0):
        third.get_by_label("Items", exact=True).fill(f"story {number}")
        press(third, "Add")
    press(third, "Up")
    press(page, "Start")
    expect(page.get_by_text("Running", exact=True)).to_be_visible()
    variants = [(each["name"], each["weight"]) for each in settings_of(service)["variants"]]
    assert variants == [("random", 50), ("auto", 50), ("editors", 25)]

    press(page, "End experiment")
    page.get_by_label("Give all the traffic to").select_option("editors")
    press(page.get_by_role("dialog"), "End experiment")
    expect(page.get_by_text("Ended", exact=True)).to_be_visible()
    assert settings_of(service)["policy"] == {"name": "fixed", "items": ["s0", "s2"]}
    expect(page.get_by_role("row").filter(has_text="Promoted")).to_contain_text("Fixed list: Story 0; Story 2")
