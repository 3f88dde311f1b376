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


def rates(readers, count, step=0):
    readers.best(step, 1)
    return np.array([readers.true_rate(item, step) for item in range(count)])


def test_a_catalogue_may_have_two_humps_or_a_heavy_tail():
    humps = rates(audience(2000, {"median_rate": 0.01, "hits": {"share": 0.1, "factor": 5}}), 2000)
    assert (sorted(set(humps)), np.mean(humps > 0.02)) == ([0.01, 0.05], pytest.approx(0.1, abs=0.02))
    tail = rates(audience(2000, {"median_rate": 0.01, "tail": 2}), 2000)
    assert [np.mean(tail > 0.01 * times) for times in (1, 2, 5)] == pytest.approx([1, 1 / 4, 1 / 25], abs=0.02)


def test_rest_undoes_half_the_wear_in_each_recovery_time():
    readers = audience(rotting={"kind": "slow", "life": 500, "recovery": 5000})
    show_first(readers, 500)
    worn, rested = (math.log(readers.true_rate(0, step) / 0.4) for step in (499, 5499))
    assert rested / worn == pytest.approx(0.5)


def test_a_resurgent_item_is_as_new_again_and_the_others_stay_worn():
    items = {"median_rate": 0.1, "resurgent": {"share": 0.3, "factor": 2}}
    readers = audience(500, items, rotting={"kind": "abrupt", "life": 1e-6})
    readers.show(0, np.arange(500, dtype=np.int32)[:, None])
    later = rates(readers, 500, 19_999)
    assert (sorted(set(later)), np.mean(later > 0)) == ([0, 0.2], pytest.approx(0.3, abs=0.06))


def test_a_shift_changes_each_items_rate_at_one_moment():
    readers = audience(500, {"median_rate": 0.01}, audience={"shifts": {"count": 1, "spread": 0.5}})
    spreads = [np.log(rates(readers, 500, step)).std() for step in (0, 19_999)]
    assert spreads == pytest.approx([0, 0.5], abs=0.05)


def test_weekends_and_unseen_bursts_scale_every_rate():
    world = World(
        requests=1400,
        requests_per_second=100 / 86_400,
        items={"count": 1, "median_rate": 0.4},
        audience={"weekend": 0.5},
    )
    days = show_first(audience_of(world, 0), 1400)["chance"][50::100]
    assert days.tolist() == ([0.4] * 5 + [0.2] * 2) * 2
    bursts = show_first(audience(audience={"unseen": {"share": 0.25, "length": 20}}), 20_000)["chance"].reshape(-1, 20)
    assert ((bursts == bursts[:, :1]).all(), np.mean(bursts == 0)) == (True, pytest.approx(0.25, abs=0.04))


def test_real_stories_halve_in_some_hours_and_a_few_rise_first():
    readers = audience(1000, rotting={"kind": "stories", "life": 100})
    first, second, much_later = (rates(readers, 1000, 100 * hours) for hours in (0, 1, 8))
    assert 0.2 < np.median(much_later / first) < 0.5
    assert 0.01 < np.mean(second > first) < 0.5


@pytest.mark.parametrize("rotting", [{"kind": "stories", "life": 500}, {"kind": "slow", "life": 200, "recovery": 900}])
def test_the_oracle_finds_items_that_rise_again_by_either_of_its_paths(rotting):
    items = {"median_rate": 0.05, "spread": 0.5, "resurgent": {"share": 0.3, "factor": 2}}
    stepwise, at_once = (
        audience(30, items, rotting=rotting, audience={"shifts": {"count": 3, "spread": 0.5}}) for _ in "ab"
    )
    for step in range(0, 20_000, 25):
        best = stepwise.best(step, 25)
        assert best[0, 0] == rates(stepwise, 30, step).argmax()
        stepwise.show(step, best)
    at_once.show_best(0, 20_000, 25)
    assert at_once.earned == pytest.approx(stepwise.earned)
