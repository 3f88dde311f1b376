from concurrent.futures import ThreadPoolExecutor

import pytest

from ennui.client import Client
from ennui.contract.slots import SlotSettings
from ennui.errors import ChangedError
from loadtest.harness.processes import wait_until
from tests.calls import ok, put_items, put_slot, recommend, totals
from tests.traffic import settings_of

ITEM = {
    "id": "a",
    "data": {"title": "Old", "url": "/a", "author": {"name": "Ann", "desk": "Sport"}, "note": None},
    "tags": ["sport"],
    "starts_at": "2020-01-01T00:00:00Z",
    "ends_at": "2999-01-01T00:00:00Z",
    "hidden": True,
    "source": "feed",
}


@pytest.mark.parametrize(
    ("patch", "changed"),
    [
        ({}, {}),
        ({"hidden": None, "id": "a"}, {}),
        ({"data": {"title": "New"}}, {"data": ITEM["data"] | {"title": "New"}}),
        (
            {"data": {"author": {"desk": None}, "url": None, "note": None}},
            {"data": {"title": "Old", "author": {"name": "Ann"}}},
        ),
        ({"tags": ["b"], "ends_at": None}, {"tags": ["b"], "ends_at": None}),
        ({"data": None, "tags": None, "source": None}, {"data": {}, "tags": [], "source": None}),
    ],
)
def test_patching_an_item_changes_only_what_is_named(service, patch, changed):
    put_items(service, ITEM)
    assert ok(service.http.patch("/items/a", json=patch)) == ok(service.http.get("/items/a")) == ITEM | changed


@pytest.mark.parametrize(
    ("patch", "cause"),
    [
        ({"id": "b"}, "id:"),
        ({"title": None}, "title:"),
        ({"ends_at": "2019-01-01T00:00:00Z"}, "after starts_at"),
        ([], "object"),
    ],
)
def test_a_bad_patch_is_refused_by_name_and_changes_nothing(service, patch, cause):
    put_items(service, ITEM)
    refusal = service.http.patch("/items/a", json=patch)
    assert (refusal.status_code, cause in refusal.json()["detail"]) == (422, True)
    assert ok(service.http.get("/items"))["items"] == [ITEM]


def test_a_patch_creates_nothing(service):
    assert [service.http.patch(path, json={}).status_code for path in ("/items/a", "/slots/a")] == [404, 404]


def test_simultaneous_patches_all_stand(instances):
    put_items(instances[0], "a")

    def patch(number):
        ok(instances[number % 2].http.patch("/items/a", json={"data": {f"field-{number}": number}}))
        ok(instances[number % 2].http.patch("/slots/default", json={"pinned": {number: f"item-{number}"}}))

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(patch, range(1, 17)))
    assert len(ok(instances[0].http.get("/items/a"))["data"]) == 17
    assert len(settings_of(instances[0])["pinned"]) == 16


def test_patching_a_slot_changes_only_what_is_named_and_restarts_no_experiment(service):
    paper = {"name": "ucb-threshold", "horizon": 100, "delta": 0.1}
    before = put_slot(
        service, policy=paper, wait=60, pinned={"1": "a", "2": "b"}, variants=[{"name": "a"}, {"name": "b"}]
    )
    patch = {"policy": {"horizon": 200}, "wait": None, "pinned": {"1": None, "3": "c"}}
    assert ok(service.http.patch("/slots/default", json=patch))["settings"] == before["settings"] | {
        "policy": before["settings"]["policy"] | {"horizon": 200},
        "wait": 86_400,
        "pinned": {"2": "b", "3": "c"},
    }
    assert len(ok(service.http.get("/slots/default/experiments"))["experiments"]) == 1
    after = ok(service.http.patch("/slots/default", json={"policy": {"name": "random"}, "reward_range": None}))
    assert (after["settings"]["policy"], after["settings"]["reward_range"]) == ({"name": "random"}, None)


def test_sending_a_slots_settings_again_keeps_the_editors_pins_unless_it_names_them(service):
    put_slot(service, pinned={"1": "a"})
    assert put_slot(service, wait=60)["settings"]["pinned"] == {"1": "a"}
    with Client(service.url, service.key) as client:
        settings = SlotSettings(policy={"name": "random"})
        settings.tags.append("sport")
        client.put_slot("default", settings)
    assert settings_of(service)["tags"] == ["sport"]
    assert [settings_of(service)[name] for name in ("pinned", "wait", "policy")] == [
        {"1": "a"},
        86_400,
        {"name": "random"},
    ]
    assert put_slot(service, pinned={})["settings"]["pinned"] == {}


@pytest.mark.parametrize(
    ("method", "path", "change", "stale"),
    [
        ("PUT", "/slots/box", {"wait": 5}, {"wait": 6}),
        ("PATCH", "/slots/box", {"wait": 5}, {"wait": 6}),
        ("PATCH", "/items/a", {"tags": ["x"]}, {"tags": ["y"]}),
    ],
)
def test_a_stale_if_match_is_refused_and_only_a_change_makes_it_stale(instances, method, path, change, stale):
    first, second = instances
    put_items(first, "a")
    put_slot(first, "box")
    read = {"If-Match": first.http.get(path).headers["ETag"]}
    recommend(first, slot="box")
    ok(first.http.patch(path, json={}))
    written = second.http.request(method, path, json=change, headers=read)
    assert first.http.request(method, path, json=stale, headers=read).status_code == 412
    assert (first.http.get(path).json(), first.http.get(path).headers["ETag"]) == (ok(written), written.headers["ETag"])
    for accepted in (f'"other", {written.headers["ETag"]}', "*"):
        ok(first.http.request(method, path, json=stale, headers={"If-Match": accepted}))


def test_of_simultaneous_writers_with_one_etag_one_succeeds(instances):
    read = {"If-Match": instances[0].http.get("/slots/default").headers["ETag"]}

    def write(number):
        return instances[number % 2].http.put("/slots/default", json={"wait": number}, headers=read).status_code

    with ThreadPoolExecutor(8) as threads:
        assert sorted(threads.map(write, range(1, 9))) == [200] + [412] * 7


def test_if_match_also_guards_creating_promoting_and_deleting(service):
    put_slot(service, "box", variants=[{"name": "a"}])
    stale = {"If-Match": '"old"'}
    assert service.http.put("/slots/new", headers={"If-Match": "*"}).status_code == 412
    assert service.http.post("/slots/box/promote", json={"variant": "a"}, headers=stale).status_code == 412
    put_items(service, "a")
    assert [service.http.delete(path, headers=stale).status_code for path in ("/slots/box", "/items/a")] == [412, 412]
    assert (ok(service.http.get("/slots"))["slots"], len(settings_of(service, "box")["variants"])) == (
        ["box", "default"],
        1,
    )


@pytest.mark.parametrize(("if_match", "statuses"), [("{etag}", (412, 200)), ("*", (200, 404)), (None, (200, 404))])
def test_an_edit_between_a_deletes_read_and_its_removal_makes_its_etag_stale(
    instances, shared_redis, if_match, statuses
):
    editor, remover = instances
    put_items(editor, "a")
    headers = {"If-Match": if_match.format(etag=remover.http.get("/items/a").headers["ETag"])} if if_match else {}
    redis = shared_redis.client
    with ThreadPoolExecutor(2) as threads:
        # Both calls read the old item. Their writes wait, and then run in the order in which they came.
        redis.client_pause(10_000, all=False)
        try:
            edit = threads.submit(editor.http.patch, "/items/a", json={"tags": ["x"]})
            wait_until(lambda: redis.info("clients")["blocked_clients"] >= 1)
            removal = threads.submit(remover.http.delete, "/items/a", headers=headers)
            wait_until(lambda: redis.info("clients")["blocked_clients"] >= 2)
        finally:
            redis.client_unpause()
    after = editor.http.get("/items/a")
    assert (removal.result().status_code, after.status_code) == statuses
    if after.is_success:
        assert after.json()["tags"] == ok(edit.result())["tags"] == ["x"]


def test_the_client_patches_and_raises_on_a_stale_etag(service):
    put_items(service, ITEM)
    with Client(service.url, service.key) as client:
        assert client.patch_item("a", {"data": {"title": "New"}, "ends_at": None}).data == ITEM["data"] | {
            "title": "New"
        }
        etag = client.slot("default")["etag"]
        assert client.patch_slot("default", {"wait": 5}, if_match=etag)["settings"]["wait"] == 5
        with pytest.raises(ChangedError):
            client.put_slot("default", {}, if_match=etag)
    assert totals(service)["settings"]["wait"] == 5
