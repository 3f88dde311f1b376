import csv

from playwright.sync_api import expect

from tests.browser.dashboard.gestures import press
from tests.calls import ok, put_items, recommend_many
from tests.commands import run_example
from tests.traffic import settings_of


def test_the_shop_recipe_goes_from_a_product_export_to_revenue(visit, service):
    output = run_example(service, "docs/outcomes.md", "shop-en.csv")
    assert output.count('{"status":"recorded"}') == 4
    assert "73.50" in output

    page = visit(slot="shop")
    figure = page.locator(".figures .card", has_text="Value of purchase")
    expect(figure).to_contain_text("73.50from 1,")
    page.get_by_role("link", name="Report", exact=True).click()
    expect(page.get_by_role("region", name="Leading items").get_by_role("row").nth(1)).to_contain_text("Linen shirt")
    expect(figure).to_contain_text("73.50")
    with page.expect_download() as download:
        press(page.get_by_role("region", name="By day"), "Save as CSV")
    (day,) = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert (day["requests"], day["purchase count"], day["purchase value"]) == ("1", "1", "73.5")

    page.get_by_label("From", exact=True).fill("2020-01-01")
    page.get_by_label("To", exact=True).fill("2020-01-31")
    press(page, "Show")
    expect(page.get_by_text("no traffic on record")).to_be_visible()


def test_the_safe_way_in_is_four_steps(visit, service):
    put_items(service, "a")
    page, weights = visit("experiments"), []
    for action in ("Use the page's own list", "Give it a tenth", "Raise it to half"):
        press(page, action)
        press(page.get_by_role("dialog"), action)
        expect(page.get_by_role("dialog")).to_have_count(0)
        weights.append([(each["policy"]["name"], each["weight"]) for each in settings_of(service)["variants"]])
        recommend_many(service, 50, baseline=["a"])
    assert weights == [[], [("baseline", 90), ("auto", 10)], [("baseline", 50), ("auto", 50)]]
    press(page, "Promote")
    page.get_by_label("Give all the traffic to").select_option("ennui")
    press(page.get_by_role("dialog"), "End experiment")
    expect(page.get_by_text("No experiment is running")).to_be_visible()
    assert settings_of(service)["policy"] == {"name": "auto"}


def test_a_key_is_shown_once_and_can_be_ended(visit, service):
    page = visit("keys")
    press(page, "New key")
    page.get_by_label("Name", exact=True).fill("checkout")
    page.get_by_label("Role").select_option("server")
    press(page, "Make key")
    headers = {"Authorization": f"Bearer {page.locator('dialog pre').inner_text()}"}
    ok(service.http.post("/viewers/erase", json={"viewer": "ann"}, headers=headers))
    press(page, "Done")
    press(page, "End")
    press(page, "End key")
    expect(page.get_by_text("There are none yet.")).to_be_visible()
    assert service.http.post("/viewers/erase", json={"viewer": "ann"}, headers=headers).status_code == 401
