import json
from functools import partial

import pytest

from ennui.client import Client
from ennui.contract.public import Ask, Feedback
from tests.commands import run_ennui

VARIANTS = [{"name": name, "policy": {"name": "random"}} for name in ("today", "new")]


@pytest.fixture
def ennui(service, capfd):
    return partial(run_ennui, service.env, capfd, "experiment")


@pytest.fixture
def client(service):
    with Client(service.url, service.key, timeout=30) as client:
        client.put_items([{"id": "a"}, {"id": "b"}])
        client.put_slot("hero", {"variants": VARIANTS})
        yield client


def test_results_are_shown_with_their_verdict(ennui, client):
    answers = client.recommend_many(Ask(slot="hero", viewer=f"u{n}") for n in range(2000))
    today, new = ([each.items[0].impression for each in answers if each.variant == name] for name in ("today", "new"))
    client.feedback_many(Feedback(impression=token) for token in today[::4] + new)

    status, out, _ = ennui("hero")
    row = next(line for line in out.splitlines() if line.startswith("new "))
    assert row.split()[:5] == ["new", "50.0%", f"{len(new):,}", f"{len(new):,}", "1"]
    assert (status, "new wins." in out) == (0, True)
    report = json.loads(ennui("hero", "--json").out)
    low, high = report["variants"][1]["lift_interval"]
    assert low < 3 < high
    assert f"{low:+.1%} to {high:+.1%}" in row


def test_an_experiment_with_no_traffic_is_answered(ennui, client):
    assert "No impressions yet." in ennui("hero").out


def test_earlier_experiments_can_be_read_after_a_promotion(ennui, client):
    client.put_slot("hero", {"variants": VARIANTS[::-1]})
    assert ennui("hero", "--promote", "new").status == 0
    assert client.slot("hero")["settings"]["variants"] == []
    reports = [json.loads(line) for line in ennui("hero", "--all", "--json").out.splitlines()]
    assert [(report["number"], report["ended_at"] is not None) for report in reports] == [(2, True), (1, True)]
    assert ennui("hero", "--number", "1").out.startswith("Experiment 1 of hero")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "experiment"),
        (["nowhere"], "nowhere"),
        (["hero", "--promote", "neither"], "variant"),
        (["hero", "--promote", "new", "--number", "1"], "only one of"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(ennui, client, arguments, cause):
    status, out, err = ennui(*arguments)
    assert (status, out, cause in err) == (1, "", True)
    assert len(client.slot("hero")["settings"]["variants"]) == 2
