import re

import httpx
import pytest

from ennui.client import Client
from ennui.errors import ForbiddenError, InvalidError, NotFoundError, UnauthorizedError
from loadtest.harness.processes import wait_until
from tests.calls import put_items
from tests.routes import admin_routes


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


EDITING = {
    ("PUT", "/items"),
    ("POST", "/items/merge"),
    ("POST", "/items/import"),
    ("PATCH", "/items/{item_id:text}"),
    ("POST", "/items/{item_id:text}/keep"),
    ("PUT", "/slots/{name}"),
    ("PATCH", "/slots/{name}"),
    ("POST", "/slots/{name}/retire"),
    ("POST", "/slots/{name}/revive"),
}


@pytest.mark.parametrize("role", [None, "server", "reader", "editor", "admin"])
def test_every_route_admits_just_the_roles_that_it_should(service, admin, role):
    routes = {(method, route.path) for route in admin_routes() for method in route.methods}
    reading = {(method, path) for method, path in routes if method == "GET" and path != "/keys"}
    rights = {"server": {("POST", "/viewers/erase")}, "reader": reading, "editor": reading | EDITING, "admin": routes}
    headers = {"Authorization": f"Bearer {admin.add_key('a', role) if role else 'none'}"}
    with httpx.Client(base_url=service.url, headers=headers, timeout=60) as caller:
        answers = {
            (method, path): caller.request(method, re.sub(r"{.*?}", "default", path), content=b"{").status_code
            for method, path in routes
        }
    assert {route for route, status in answers.items() if status not in (401, 403)} == rights.get(role, set())
    assert (401 in answers.values()) == (role is None)


def test_an_editor_steers_but_changes_no_other_setting_and_removes_nothing(service, admin):
    put_items(service, "a")
    key = admin.add_key("desk", "editor")
    with Client(service.url, key) as editor:
        editor.patch_slot("default", {"pinned": {"1": "a"}, "boosts": [{"tag": "t", "factor": 2}]})
        for refused in (
            lambda: editor.patch_slot("default", {"wait": 5}),
            lambda: editor.put_slot("default", {"tags": ["x"]}),
            lambda: editor.put_slot("new"),
            lambda: editor.call("POST", "/items/import", object, b"id\nb", query={"remove_missing": True}),
            lambda: editor.event("purchase", viewer="ann", item="a", value=5),
        ):
            with pytest.raises(ForbiddenError, match="editor role"):
                refused()
    assert admin.slot("default")["settings"]["pinned"] == {"1": "a"}


def test_a_name_belongs_to_one_key(admin):
    admin.add_key("rotate", "admin")
    with pytest.raises(InvalidError, match="already a key"):
        admin.add_key("rotate", "server")
    admin.delete_key("rotate")
    with pytest.raises(NotFoundError):
        admin.delete_key("rotate")
