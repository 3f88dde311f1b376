import numpy as np
import pytest

from ennui.evidence.events import REVIVE, REWARD, UNCONFIRMED, VIEW
from ennui.policies.base import SMALL_POOL
from ennui.policies.epsilon_greedy import EpsilonGreedySettings
from ennui.policies.fixed import FixedSettings
from ennui.policies.random import RandomSettings
from ennui.policies.thompson import ThompsonSettings, _draw_betas
from tests.policies.driver import Driver, Pool


def only(item):
    return Pool(np.array([item], np.int32))


def shares(slot, requests=5000, **asked):
    return np.bincount(slot.choose(requests, **asked).items[:, 0], minlength=len(slot.pool.items)) / requests


@pytest.mark.parametrize("items", [4, 200])
def test_random_is_uniform_over_what_is_not_barred(items):
    slot = Driver(RandomSettings().build(None, 0), items)
    assert shares(slot, barred=range(3, items))[:3] == pytest.approx(1 / 3, abs=0.03)


def test_fixed_takes_from_the_end_of_its_pool():
    slot = Driver(FixedSettings(items=["a"]).build(None, 0), 5)
    assert slot.choose(width=3, barred=[3]).items.tolist() == [[4, 2, 1]]


@pytest.mark.parametrize("items", [5, 3 * SMALL_POOL])
def test_epsilon_greedy_shows_the_best_mean_but_for_epsilon(items):
    slot = Driver(EpsilonGreedySettings(epsilon=0.2).build((0, 1), 0), items)
    slot.serve(4 * items)
    for item, reward in [(1, 0.5), (3, 0.9)]:
        slot.report(slot.serve(100_000, pool=only(item))[:60_000], REWARD, reward)
        assert shares(slot)[item] == pytest.approx(0.8 + 0.2 / items, abs=0.02)
    assert shares(slot, barred=[3]).argmax() == 1


def test_thompson_shows_an_item_as_often_as_it_may_be_the_best():
    slot = Driver(ThompsonSettings().build((1, 5), 0), 2)
    slot.report(slot.serve(pool=only(0)), REWARD, 5)  # Beta(2, 1) beats Beta(1, 1) two times in three
    assert shares(slot, 25_000)[0] == pytest.approx(2 / 3, abs=0.05)


def test_thompsons_draws_have_the_beta_distribution():
    draws = np.full(50_000, 2.0)
    _draw_betas(draws, np.full(50_000, 100.0), 0)
    quantiles = [0.01, 0.5, 0.99]
    expected = np.quantile(np.random.default_rng(0).beta(3, 99, 500_000), quantiles)
    assert np.quantile(draws, quantiles) == pytest.approx(expected, rel=0.05)


def test_thompson_finds_the_best_of_unbounded_rewards():
    slot, rng = Driver(ThompsonSettings().build(None, 0), 3), np.random.default_rng(0)
    for _ in range(200):
        served = slot.serve()
        slot.report(served, REWARD, rng.normal([-500, -100, -400][served["item"][0]], 100))
    assert shares(slot)[1] > 0.8


def test_counts_take_only_confirmed_impressions_and_start_again_on_revival():
    slot = Driver(ThompsonSettings().build((0, 1), 0), 1)
    served = slot.serve(100, flags=UNCONFIRMED)
    slot.report(served[:4], VIEW)
    slot.report(served[:1], REWARD, 1)
    assert slot.policy.explain(0, slot.now).index == 0.25
    slot.report(served[:1], REVIVE)
    assert slot.policy.explain(0, slot.now).state == "fresh"
