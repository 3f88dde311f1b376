from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

expect.set_options(timeout=20_000)


@pytest.fixture
def visit(page, service):
    """Opens a view, signed in."""

    def visit(view="overview", slot="default", **more):
        page.goto(f"{service.url}/#{urlencode({'key': service.key, 'view': view, 'slot': slot} | more)}")
        return page

    return visit
