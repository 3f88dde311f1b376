import re

import httpx
import pytest

from ennui.client import Client
from ennui.errors import ForbiddenError, InvalidError, NotFoundError, UnauthorizedError
from loadtest.harness.processes import wait_until
from tests.calls import put_items
from tests.routes import admin_routes


@pytest.fixture
def admin(service):
    with Client(service.url, service.key) as client:
        yield client


def test_a_server_key_reports_values_on_any_instance_until_it_is_ended(instances, admin, shared_redis):
    put_items(instances[0], "a")
    key = admin.add_key("checkout", "server")
    assert [(each.name, each.role) for each in admin.named_keys()] == [("checkout", "server")]
    assert not any(key.encode() in value for value in shared_redis.client.hvals("ennui:{catalogue}:meta"))
    with Client(instances[1].url, key) as shop:
        (item,) = shop.recommend(viewer="ann").items
        shop.feedback(item.impression)
        assert shop.event("purchase", viewer="ann", item="a", value=80, id="1").status == "recorded"
        shop.erase_viewer("ann")
        with pytest.raises(ForbiddenError, match="server role"):
            shop.slot("default")
        admin.delete_key("checkout")
        headers = {"Authorization": f"Bearer {key}"}
        wait_until(lambda: httpx.get(f"{instances[1].url}/slots", headers=headers).status_code == 401)
        with pytest.raises(UnauthorizedError):
            shop.event("purchase", id="1", value=0)


def test_a_server_key_may_call_no_other_admin_route(service, admin):
    with httpx.Client(
        base_url=service.url, headers={"Authorization": f"Bearer {admin.add_key('a', 'server')}"}
    ) as shop:
        allowed = {
            route.path
            for route in admin_routes()
            for method in route.methods
            if shop.request(method, re.sub(r"{.*?}", "default", route.path), content=b"{").status_code != 403
        }
    assert allowed == {"/viewers/erase"}


def test_a_name_belongs_to_one_key(admin):
    admin.add_key("rotate", "admin")
    with pytest.raises(InvalidError, match="already a key"):
        admin.add_key("rotate", "server")
    admin.delete_key("rotate")
    with pytest.raises(NotFoundError):
        admin.delete_key("rotate")
