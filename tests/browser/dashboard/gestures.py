"""What a user does and sees, in every view."""

from playwright.sync_api import expect


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def told(page, text):
    expect(page.get_by_role("status")).to_contain_text(text)


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def tab(page, name):
    page.get_by_role("navigation", name="This slot").get_by_role("link", name=name).click()


def choose_file(page, content):
    page.get_by_label("File", exact=True).set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": content})


def problem_at(page, label):
    return page.locator(".field").filter(has=page.get_by_label(label, exact=True)).get_by_role("alert")
