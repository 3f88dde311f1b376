import math

import numpy as np
import pytest

from ennui.simulation.audience import audience_of
from ennui.simulation.world import World, load_world


def audience(count=1, items=None, **tables):
    items = {"count": count, "median_rate": 0.4} | (items or {})
    return audience_of(World(requests=20_000, requests_per_second=1, items=items, **tables), 0)


def show_first(readers, times, step=0):
    return readers.show(step, np.zeros((times, 1), np.int32))[:, 0]


def test_slow_rotting_halves_what_is_above_the_floor_at_a_steady_pace():
    above = show_first(audience(rotting={"kind": "slow", "life": 100, "floor": 0.25}), 300)["chance"] - 0.1
    assert above[0] == pytest.approx(0.3)
    assert above[200] / above[100] == pytest.approx(above[100] / above[0])
    assert above[100] < 0.29


def test_age_rots_an_item_that_is_never_shown():
    rotting = {"life": 100, "floor": 0.25}
    worn = show_first(audience(rotting=rotting | {"kind": "slow"}), 151)["chance"][-1]
    assert show_first(audience(rotting=rotting | {"kind": "age"}), 1, step=150)["chance"][0] == worn


def test_abrupt_rotting_falls_once():
    chances = show_first(audience(rotting={"kind": "abrupt", "life": 100, "floor": 0.25}), 5000)["chance"]
    assert np.count_nonzero(np.diff(chances)) == 1
    assert chances[[0, -1]] == pytest.approx([0.4, 0.1])


def test_position_repeats_and_the_hour_multiply():
    readers = audience(2, audience={"viewers": 1, "repeat": 0.5, "positions": [1, 0.5], "daily_swing": 0.3})
    chances = readers.show(10_000, np.array([[0, 1], [1, -1]], np.int32))["chance"]
    hour = 1 + 0.3 * math.sin(2 * math.pi * 10_000 / 86_400)
    assert chances == pytest.approx(0.4 * hour * np.array([[1, 0.5], [2**-0.5, 0]]), rel=1e-4)


def test_only_clicks_are_reported_and_after_an_exponential_delay():
    reactions = show_first(audience(audience={"click_delay": 30}), 20_000)
    clicked = reactions["reward"] == 1
    delays = (reactions["due"] - np.arange(20_000))[clicked]
    assert clicked.mean() == pytest.approx(0.4, abs=0.01)
    assert np.isinf(reactions["due"][~clicked]).all()
    assert (delays.mean(), delays.std()) == pytest.approx((30, 30), rel=0.05)


def test_items_arrive_over_the_run():
    readers = audience(1000, {"at_start": 100})
    assert [readers.available(step) for step in (0, 10_000, 20_000)] == [100, pytest.approx(550, abs=50), 1000]


def test_the_oracle_puts_the_likeliest_item_in_the_strongest_position():
    readers = audience(50, {"spread": 0.2}, audience={"positions": [0.5, 1, 0.2]})
    first, second, third = np.argsort([-readers.true_rate(item, 0) for item in range(50)])[:3]
    assert readers.best(0, 2).tolist() == [[second, first, third]] * 2


def test_in_the_paper_the_shown_item_loses_one_over_t_ln_t():
    means = show_first(audience_of(load_world("paper", requests=1000), 0), 4)["chance"]
    assert -np.diff(means) == pytest.approx(1 / (np.arange(1, 4) * math.log(1000)))
