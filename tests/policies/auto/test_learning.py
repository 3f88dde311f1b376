import numpy as np
import pytest

from ennui.simulation.world import load_world
from tests.policies.auto.slots import Site, share, simulate

ITEMS = {"count": 40, "median_rate": 0.05, "spread": 0.5}


@pytest.mark.parametrize("seconds", [0.02, 30, 20_000])
def test_the_click_delay_is_learned_on_any_time_scale(seconds):
    world = {"requests": 40_000, "requests_per_second": 1000 / seconds, "items": ITEMS}
    _, policy = simulate(world | {"audience": {"click_delay": seconds}})
    assert policy.learned().click_delay_seconds == pytest.approx(seconds * np.log(2), rel=0.3)


@pytest.mark.parametrize("weights", [[1, 0.3, 0.25, 0.1], [1, 0.95, 0.9, 0.9]])
def test_position_weights_are_learned(weights):
    rotting = {"kind": "slow", "life": 20_000, "floor": 0.1}
    _, policy = simulate({"requests": 100_000, "items": ITEMS, "rotting": rotting, "audience": {"positions": weights}})
    assert policy.learned().position_weights == pytest.approx(weights, rel=0.15)


@pytest.mark.parametrize("exponent", [0, 0.8])
def test_viewers_boredom_is_learned(exponent):
    world = {"requests": 100_000, "items": ITEMS, "audience": {"viewers": 4000, "repeat": exponent}}
    learned = [simulate(world, seed)[1].learned() for seed in range(5)]  # in any one, few items get a third showing
    repeats = np.mean([each.repeat_weights[:3] for each in learned], axis=0)
    assert repeats == pytest.approx(np.arange(1.0, 4) ** -exponent, rel=0.1)
    assert np.mean([each.clicked_weight for each in learned]) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize(
    ("means", "draw"),
    [
        ([20, 35, 60, 30, 25], lambda luck, means: luck.exponential(means * 5) * (luck.random(len(means)) < 0.2)),
        ([3.0, 3.4, 4.0, 3.2, 2.5], lambda luck, means: 1 + luck.binomial(4, (means - 1) / 4)),
        ([-9, -7, -5, -8, -10], lambda luck, means: luck.normal(means, 4)),
        ([-0.2, 0, 0.3, 0.1, -0.1], lambda luck, means: luck.normal(means, 1)),
        ([2e-7, 3e-7, 6e-7, 3e-7, 1e-7], lambda luck, means: luck.exponential(means)),
        ([2e9, 3e9, 6e9, 3e9, 1e9], lambda luck, means: luck.exponential(means)),
    ],
    ids=["watch time", "ratings", "costs", "either sign", "tiny", "huge"],
)
def test_graded_rewards_find_the_best_item_and_leave_it_when_it_falls(means, draw):
    site = Site(means)

    def visit():
        return site.visit(10_000, draw=lambda rates: draw(site.luck, rates))[5000:]

    assert share(visit(), 2) > 0.8
    site.rates[2] = site.rates.min()
    assert share(visit(), 2) < 0.1


@pytest.mark.parametrize("seed", range(3))
def test_headlines_earn_three_and_a_half_times_random_rotation(seed):
    audience, _ = simulate(load_world("headlines", requests=500_000), seed, batch=100)
    assert audience.earned / 500_000 > 3.5 * 0.01427  # the catalogue's mean rate


def test_the_papers_world_costs_less_than_a_tenth_of_the_reward():
    audience, _ = simulate(load_world("paper", requests=200_000))
    assert audience.earned / 200_000 > 0.9
