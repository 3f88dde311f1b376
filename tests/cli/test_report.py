import csv
import io
from datetime import UTC, datetime

import pytest

from loadtest.harness.processes import wait_until
from tests.calls import ok, put_items, put_slot, recommend_many, send
from tests.commands import run_ennui


@pytest.fixture
def shop(service):
    put_items(service, {"id": "a", "data": {"title": "=Teapot\x1b[2J"}}, {"id": "b", "data": {"title": "Mug"}})
    put_slot(
        service,
        goal="purchase",
        variants=[{"name": name, "policy": {"name": "fixed", "items": [name]}} for name in "ab"],
    )
    items = {item["id"]: item for item in recommend_many(service, 100)}
    send(service, items["a"], event="purchase", value=1234.5)
    send(service, items["b"], event="@cart")
    return service


def test_it_prints_the_days_the_leading_items_and_the_lift(shop, capfd):
    status, out, _ = run_ennui(shop.env, capfd, "report")
    lines = [" ".join(line.split()) for line in out.splitlines()]
    assert (status, "\x1b" in out) == (0, False)
    assert "Total 100 100 0 2 1 1,234.50 1 1" in lines
    assert [line.split()[0] for line in lines if "Teapot" in line or "Mug" in line] == ["=Teapot", "Mug"]
    assert "It is judged by the value of purchase." in out


@pytest.mark.parametrize(
    ("table", "column", "cells"),
    [("days", "requests", ["100"]), ("items", "title", ["'=Teapot\x1b[2J", "Mug"]), ("lift", "lift", ["0.0", "-1.0"])],
)
def test_each_table_is_the_same_csv_from_the_command_and_the_route(shop, capfd, tmp_path, table, column, cells):
    assert run_ennui(shop.env, capfd, "report", "--table", table, "-o", tmp_path / "saved.csv").status == 0
    content = shop.http.get("/slots/default/report.csv", params={"table": table}).content
    assert content == (tmp_path / "saved.csv").read_bytes()
    rows = list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))
    assert ([row[column] for row in rows], rows[0]["purchase value"], "'@cart count" in rows[0]) == (
        cells,
        "1234.5",
        True,
    )


def test_any_range_is_answered_and_a_backward_one_is_refused(shop, capfd):
    def dates(query):
        return [day["date"] for day in ok(shop.http.get(f"/slots/default/days?{query}"))["days"]]

    assert dates("from=0001-01-01&to=9999-12-31")[-1] == str(datetime.now(UTC).date())
    assert dates("from=2020-01-01&to=2020-02-01") == dates("from=2999-01-01") == dates("to=0001-01-01") == []
    assert "no traffic" in run_ennui(shop.env, capfd, "report", "--to", "2020-01-01").out
    assert "is after" in run_ennui(shop.env, capfd, "report", "--from", "2021-01-01", "--to", "2020-01-01").err


def test_days_outlive_the_log_and_a_restart(redis_server, start_service):
    service = start_service(ENNUI_REDIS_URL=redis_server.url)
    put_items(service, *(str(number) for number in range(50)))
    put_slot(service, policy={"name": "random"}, events_kept=0)
    send(service, recommend_many(service, 1)[0], event="purchase", value=80)
    for _ in range(6):
        recommend_many(service, 200, count=50)
    wait_until(lambda: redis_server.client.xlen("ennui:{slot:1}:log") < 6, 30)
    service.kill()
    service.start()
    found = ok(service.http.get("/slots/default/report"))["totals"]
    assert (found["requests"], found["impressions"], found["events"]) == (
        1201,
        60_001,
        {"purchase": {"count": 1, "value": 80}},
    )
