import csv
import io
import json
import time
from functools import partial

import pytest

from ennui.client import Client
from ennui.contract.public import Ask
from tests.commands import run_ennui

ITEMS = [
    {"id": "007", "data": {"price": 1.5, "title": "=1+1", "sizes": [{"s": None}]}, "tags": ["a,b", "c > d"]},
    {"id": "-1", "data": {"title": '\'Tis e\u0301\r\n"so" ', "status": "draft", "image": None}, "hidden": True},
    {"id": " @spaced ", "data": {"url": "\t+cmd"}, "source": "feed", "starts_at": "2020-01-01T00:00:00.000123+02:00"},
    {"id": "9.78E+12", "data": {"title": 7}, "published_at": "2020-01-01T00:00:00Z", "price": 1.234},
    {"id": "total", "past": {"impressions": 1200, "clicks": 31}, "price": 0},
]


@pytest.fixture
def ennui(service, capfd):
    return partial(run_ennui, service.env, capfd)


@pytest.fixture
def client(service):
    with Client(service.url, service.key) as client:
        yield client


@pytest.mark.parametrize("name", ["items.jsonl", "items.csv"])
def test_exported_items_import_again_unchanged_and_restore_an_empty_catalogue(ennui, client, tmp_path, name):
    client.put_items(ITEMS)
    before = {item.id: item for item in client.items()}
    assert ennui("export", "items", "-o", tmp_path / name).status == 0
    assert ennui("import", tmp_path / name)[:2] == (0, "0 added, 0 changed, 5 unchanged\n")
    assert client.remove_items(before) == 5
    ennui("import", tmp_path / name)
    assert {item.id: item for item in client.items()} == before


def test_no_exported_cell_can_start_a_formula(ennui, client):
    client.put_items(ITEMS)
    cells = [cell for row in csv.reader(io.StringIO(ennui("export", "items", "--csv").out)) for cell in row]
    assert "'=1+1" in cells
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]


def test_histories_and_events_tell_what_happened_and_a_cursor_gives_only_what_is_new(ennui, client, tmp_path):
    def new_events():
        out = ennui("export", "events", "--cursors", tmp_path / "cursors").out
        return [(event["event"], event["slot"], event["id"]) for event in map(json.loads, out.splitlines())]

    client.put_items([{"id": "a"}])
    (served,) = client.recommend().items
    assert new_events() == [("impression", "default", "a")]
    client.feedback(served.impression)
    assert ("reward", "default", "a") in new_events()
    assert new_events() == []
    (history,) = csv.DictReader(io.StringIO(ennui("export", "histories", "--format", "csv").out))
    assert (history["slot"], history["id"], float(history["impressions"])) == ("default", "a", 1)


def test_a_failed_export_spares_the_last_good_file(ennui, tmp_path):
    (tmp_path / "out").write_text("yesterday")
    status, _, err = ennui("export", "events", "--slot", "nowhere", "-o", tmp_path / "out")
    assert (status, "nowhere" in err) == (1, True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["yesterday"]


def test_events_trimmed_before_they_were_read_are_reported_as_a_gap(ennui, client, tmp_path):
    client.put_items({"id": str(number)} for number in range(50))
    client.put_slot("default", {"events_kept": 100})
    export = partial(ennui, "export", "events", "--cursors", tmp_path / "cursors")
    client.recommend()
    assert export().status == 0
    served, deadline = 0, time.monotonic() + 60
    while not client.get("/slots/default/events", dict, cursor=1, limit=1)["missed"]:
        assert time.monotonic() < deadline
        served += sum(len(answer.items) for answer in client.recommend_many([Ask(count=50)] * 20))
        time.sleep(0.2)
    status, out, err = export()
    assert (status, ennui("export", "events").status) == (3, 0)
    assert f"gap: {served - len(out.splitlines()):,} events of slot default" in err
