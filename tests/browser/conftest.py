"""Real Chromium: the one on PATH, else Playwright's own (`playwright install chromium`)."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


# Playwright's sync API keeps an event loop running in this thread, which would break asyncio.run in other tests.
@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="module")
def browser(playwright):
    chromium = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
    yield chromium
    chromium.close()


@pytest.fixture
def everyday_page(playwright, tmp_path):
    """With a profile on disk, since Chromium prefetches nothing in a private window."""
    with playwright.chromium.launch_persistent_context(
        tmp_path / "profile", executable_path=CHROMIUM, args=QUIET
    ) as context:
        yield context.new_page()


@pytest.fixture
def console_errors():
    """What the page logged or threw. A test that expects an error takes it out of this list."""
    errors = []
    yield errors
    assert errors == []


@pytest.fixture
def page(browser, console_errors):
    with browser.new_context(viewport={"width": 1280, "height": 720}) as context:
        page = context.new_page()
        page.on("console", lambda message: message.type == "error" and console_errors.append(message.text))
        page.on("pageerror", lambda error: console_errors.append(str(error)))
        yield page
