"""The comparison with Vowpal Wabbit's contextual bandit. The library is optional, so a stand-in listens for it."""

import json
import sys
from types import SimpleNamespace

import pytest

from ennui.errors import InvalidError
from ennui.simulation.audience import audience_of
from ennui.simulation.world import World
from loadtest.peers.contextual import best_of, contextual, cut_down
from loadtest.peers.vowpal import ContextualBandit


@pytest.fixture
def lessons(monkeypatch):
    """What is taught to a stand-in that always takes the last action."""
    taught = []
    model = SimpleNamespace(example=str, learn=taught.append, predict=lambda lines: [0] * (len(lines) - 2) + [1])
    monkeypatch.setitem(sys.modules, "vowpalwabbit", SimpleNamespace(Workspace=lambda options: model))
    return taught


def test_it_is_told_every_signal_and_each_clicks_cost(lessons):
    world = World(
        requests=50,
        items={"count": 3, "median_rate": 0.9},
        audience={"viewers": 1},
        tags={"count": 1},
        context={"device": {"values": 1}},
        about={"kinship": 2},
    )
    audience = audience_of(world, 0)
    ContextualBandit(audience, "", 0).play()
    first, *_, last = (
        lines for lines, about in zip(lessons, audience.signals.asks(0, 50).about, strict=True) if about == 0
    )
    assert first == ["shared |C C0_0 |V V0 |P P0", " |I I1 |T T0 |S Skin", "0:-1.0:1  |I I2 |T T0 |S Skin"]
    assert last[-1].endswith("Skin Sseen Sseen5 Sclicked")


def test_the_best_settings_are_the_best_over_all_seeds_of_those_that_led():
    clicks = {"flash": [9, 9, 0, 0], "steady": [6, 6, 6, 6], "fair": [5, 5, 5, 5], "poor": [1, 1]}
    options, earned = best_of(list(clicks), range(4), lambda options, seed: clicks[options][seed])
    assert (options, earned.tolist()) == ("steady", [6] * 4)


def test_a_cut_down_world_keeps_its_visits_a_viewer():
    world = cut_down("tastes", 20_000, 50)
    assert (world.audience.viewers, world.audience.positions, world.items.count) == (200, (1,), 50)
    with pytest.raises(InvalidError, match="news has no signals"):
        cut_down("news", 20_000, 50)


def test_kept_runs_are_not_made_again(lessons, tmp_path, capsys):
    asked = {"world": ["related"], "options": ["--epsilon 0.1"], "seeds": 1, "keep": tmp_path / "runs.json"}
    for requests in (100, 100, 50):
        contextual(**asked, requests=requests)
    first, mean, again, *_ = map(json.loads, capsys.readouterr().out.splitlines())
    assert (len(lessons), again) == (150, first)
    assert mean["geometric_mean"] == pytest.approx(first["vowpal_wabbit_misses"] / first["auto_misses"])
