"""The record of changes, and an editor's corrections."""

from ennui import limits
from ennui.client import Client
from tests.calls import ok, put_items


def upload(service, table, **options):
    return ok(service.http.post("/items/import", content=table, params={"filename": "feed.csv", **options}))


def test_it_says_who_changed_what_and_from_what_and_holds_no_secret(service, admin):
    put_items(service, "a")
    key = admin.add_key("night-desk", "editor")
    with Client(service.url, key) as editor:
        editor.patch_item("a", {"data": {"title": "New"}})
        editor.patch_item("a", {"data": {"title": "New"}})
        editor.patch_slot("default", {"pinned": {"1": "a"}})
    admin.erase_viewer("ann@example.org")
    _, pin, edit, *earlier = ((each.key, each.action, each.target, each.before, each.after) for each in admin.changes())
    assert pin == ("night-desk", "slot.edit", "default", {"pinned": {}}, {"pinned": {"1": "a"}})
    assert edit == ("night-desk", "item.edit", "a", {"data": {"title": "a"}}, {"data": {"title": "New"}})
    assert [each[1] for each in earlier] == ["key.add", "item.add"]
    assert not any(secret in service.http.get("/changes").text for secret in (key, service.key, "ann@"))


def test_an_import_is_one_entry_and_a_poll_that_changes_nothing_is_none(service, admin):
    rows = [{"id": str(number), "source": "feed"} for number in range(limits.ITEMS_PER_CALL + 1)]
    admin.merge_items(rows)
    admin.merge_items(rows)
    (entry,) = admin.changes()
    assert (entry.action, entry.target, entry.after["added"]) == ("items.import", "feed", len(rows))


def test_it_is_paged_and_bounded(service, admin):
    for _ in range(limits.CHANGES_KEPT + 30):
        admin.erase_viewer("ann")
    times = [each.at for each in admin.changes()]
    assert len(times) == limits.CHANGES_KEPT
    assert times[0] > times[-1]


def test_a_correction_stands_until_its_source_changes_the_same_field(service, admin):
    upload(service, b"id,title,url\na,Teh ferry,/one")
    admin.patch_item("a", {"data": {"title": "The ferry"}, "versions": [{"name": "b", "data": {"title": "Boat"}}]})
    assert upload(service, b"id,title,url\na,Teh ferry,/two")["corrected"] == 1
    assert (admin.item("a").data, len(admin.item("a").versions)) == ({"title": "The ferry", "url": "/two"}, 1)
    upload(service, b"id,title,url\na,Ferry is back,/two")
    assert (admin.item("a").data["title"], len(admin.item("a").versions)) == ("Ferry is back", 1)


def test_a_preview_says_what_would_change_and_changes_nothing(service, admin):
    upload(service, b"id,title\na,One\nb,Two")
    report = upload(service, b"id,title\na,Uno\nc,Tres", dry_run=True, remove_missing=True)
    assert [[each["id"] for each in report[name]] for name in ("additions", "changes", "removals")] == [
        ["c"],
        ["a"],
        ["b"],
    ]
    assert [each["data"]["title"] for each in report["preview"]] == ["Uno", "Tres"]
    assert sorted(item.data["title"] for item in admin.items()) == ["One", "Two"]


def test_an_editors_tags_and_embargo_stand_when_the_source_changes_them(service, admin):
    upload(service, b'id,title,tags,starts_at\na,A,"sport,old",2030-01-01 09:00')
    admin.patch_item("a", {"tags": ["sport", "only:members"], "starts_at": "2030-03-01T00:00:00Z"})
    for _ in range(2):
        upload(service, b'id,title,tags,starts_at\na,A,"sport,old,weather",2030-01-01 09:05')
        assert (admin.item("a").tags, admin.item("a").starts_at.month) == (["sport", "only:members", "weather"], 3)


def test_the_token_in_a_feeds_address_is_for_admins_alone(service, admin):
    admin.merge_items([{"id": name, "source": "https://example.org/feed?token=SECRET"} for name in "ab"])
    ok(service.http.delete("/items/b"))
    headers = {"Authorization": f"Bearer {admin.add_key('a', 'reader')}"}
    for path in ("/changes", "/items", "/items/a"):
        text = service.http.get(path, headers=headers).text
        assert ("example.org/feed" in text, "SECRET" in text) == (True, False)
