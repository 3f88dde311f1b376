import json
import os
import subprocess
import sys
from functools import partial

import pytest

from tests.commands import run_ennui
from tests.sites import serving_folder


@pytest.fixture
def load(service, capfd, tmp_path):
    def load(text, *options, name="items.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
        return run_ennui(service.env, capfd, "import", tmp_path / name, *options)

    return load


def stored(service):
    return sorted(item["id"] for item in service.http.get("/items").json()["items"])


def test_a_dry_run_needs_no_server_and_prints_only_items(tmp_path, capfd):
    (tmp_path / "a.csv").write_text("SKU,Name\n007,Hat\n,Nameless\n")
    run = partial(run_ennui, {"ENNUI_URL": "not an address"}, capfd, "import")
    status, out, err = run(tmp_path / "a.csv", "--dry-run", "--tag", "en")
    assert (status, json.loads(out)) == (1, {"id": "007", "data": {"title": "Hat"}, "tags": ["en"]})
    assert "line 3: SKU is empty" in err
    assert "b.csv: it cannot be read: No such file" in run(tmp_path / "b.csv", "--dry-run").err


def test_the_report_counts_each_kind_of_row_and_the_status_shows_bad_ones(service, load):
    assert load("id,title,status\n1,a,\n2,b,\n")[:2] == (0, "2 added, 0 changed, 0 unchanged\n")
    status, out, err = load("id,title,status\n1,a,\n2,B,\n3,c,\n4,d,draft\n,e,\n")
    assert (status, out) == (1, "1 added, 1 changed, 1 unchanged, 1 skipped (1 draft), 1 bad row\n")
    assert "line 6: id is empty" in err
    assert "3/3" in err
    assert stored(service) == ["1", "2", "3"]


def test_importing_again_keeps_histories(service, load):
    load("id,title\n1,a\n")
    (served,) = service.http.get("/recommend").json()["items"]
    service.http.post("/feedback", json={"impression": served["impression"]})
    load("id,title\n1,A better headline\n")
    (history,) = service.http.get("/slots/default/histories").json()["histories"]
    assert (history["impressions"], history["reward"]) == (1, 1)


def test_no_import_brings_back_a_hidden_item_even_one_that_left_and_returned(service, load):
    load("id\n1\n2\n")
    service.http.patch("/items/1", json={"hidden": True})
    load("id\n2\n", "--remove-missing")
    load("id,hidden\n1,false\n2,false\n")
    assert service.http.get("/items/1").json()["hidden"] is True


def test_removal_takes_what_left_or_sold_out_and_touches_no_other_source(service, load):
    service.http.put("/items", json=[{"id": "by hand"}])
    load("id\nother\n", name="other/items.csv")
    load("id\nleft\n", "--id-prefix", "fr-")
    load("id\nstays\nleft\nsold\nbad\n")
    _, out, _ = load("id,stock,ends_at\nstays,1,\nsold,0,\nbad,1,soon\n", "--remove-missing")
    assert "2 removed" in out
    assert stored(service) == ["bad", "by hand", "fr-left", "other", "stays"]


@pytest.mark.parametrize("text", ["", "id\n", "<html>Bad gateway", "id,stock\n1,0\n", 'id,title\n1,a\n2,"cut'])
def test_an_empty_or_unreadable_source_removes_nothing(service, load, text):
    load("id\n1\n2\n")
    load(text, "--remove-missing")
    assert stored(service) == ["1", "2"]


def test_a_polled_feed_is_followed_through_an_outage(service, tmp_path):
    def publish(version, *guids):
        entries = "".join(f"<item><guid>{guid}</guid></item>" for guid in guids)
        (tmp_path / "draft").write_text(f"<rss><channel>{entries}</channel></rss>")
        os.utime(tmp_path / "draft", (version, version))
        (tmp_path / "draft").replace(tmp_path / "feed")

    def wait_for(words):
        assert any(words in line for line in poller.stdout)

    publish(1000, "a", "b")
    with serving_folder(tmp_path) as site:
        command = [sys.executable, "-m", "ennui", "import", f"{site}/feed", "--poll", "0.1", "--remove-missing"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        with subprocess.Popen(command, env=service.env, **pipes) as poller:
            try:
                wait_for("2 added")
                wait_for("2 unchanged")
                (tmp_path / "feed").unlink()
                wait_for("404")
                assert stored(service) == ["a", "b"]
                publish(2000, "b", "c")
                wait_for("1 removed")
            finally:
                poller.terminate()
    assert stored(service) == ["b", "c"]


def test_a_sorted_file_is_shuffled_across_chunks(service, load):
    load("\n".join(["id", *map(str, range(3000))]))
    oldest = [int(item["id"]) for item in service.http.get("/items?limit=1000").json()["items"]]
    assert 1300 < sum(oldest) / len(oldest) < 1700
