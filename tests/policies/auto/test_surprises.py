"""Things that real sites do, and that the simplest model would learn the wrong lesson from."""

import numpy as np
import pytest

from ennui.evidence.events import REWARD, UNCONFIRMED, VIEW
from ennui.evidence.tables import Evidence
from ennui.policies.random import RandomSettings
from tests.policies.auto.slots import Site, auto, share
from tests.policies.driver import pool_of

RATES = [0.01, 0.02, 0.06, 0.03, 0.015, 0.04, 0.02, 0.01, 0.03, 0.02]
BEST = 2
SEEDS = range(3)


@pytest.mark.parametrize("reward", [-0.001, 500, -500, 9.9e9])
def test_one_stray_reward_changes_next_to_nothing(reward):
    site = Site(RATES)
    site.visit(50_000)
    before = site.policy.explain(BEST, site.now)
    site.report(site.serve(1, pool=pool_of(1)), REWARD, reward)
    assert share(site.visit(20_000), BEST) > 0.9
    assert site.policy.explain(BEST, site.now).index == pytest.approx(before.index, rel=0.1)
    site.rates[BEST] = 0.005
    assert np.sum(site.visit(10_000) == BEST) < 2000


@pytest.mark.parametrize("seed", SEEDS)
def test_a_daily_send_to_readers_who_never_tire_teaches_no_boredom(seed):
    site = Site(RATES, seed)
    for day in range(2):
        site.now = day * 86_400
        sent = site.record(site.choose(100_000), repeat=site.luck.integers(day + 1, size=100_000))
        assert site.policy.learned().repeat_weights[1:] in ([], [pytest.approx(0.9, abs=0.2)])
        clicked = site.luck.permutation(sent[site.luck.random(len(sent)) < site.rates[sent["item"]]])
        delays = np.sort(np.minimum(site.luck.gamma(3, 3600, len(clicked)), 80_000))
        for clicks, seconds in zip(np.array_split(clicked, 100), np.array_split(delays, 100), strict=True):
            site.now = day * 86_400 + seconds[-1]
            site.report(clicks, REWARD, 1)
    assert site.policy.learned().repeat_weights == pytest.approx([1, 1], abs=0.15)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_flop_that_becomes_big_news_is_found_while_others_keep_arriving(seed):
    site, flop = Site(np.random.default_rng(seed).lognormal(np.log(0.03), 0.5, 100), seed), 20
    site.rates[flop], site.pool = 0, pool_of(21)
    site.visit(150, pool=pool_of(21), barred=range(20))
    for arrived in range(22, 62):  # one every six minutes, at 20 requests a second
        site.rates[flop], site.pool = 0.25 * (arrived >= 42), pool_of(arrived)
        shown = site.visit(7200, batch=100, seconds=5)
    assert share(shown, flop) > 0.8


@pytest.mark.parametrize("seed", SEEDS)
def test_bursts_of_requests_that_nobody_sees_do_not_keep_the_best_item_out(seed):
    site, seen = Site(RATES, seed), []
    for _ in range(12):
        seen.append(site.visit(6000))
        site.visit(3000, draw=np.zeros_like)
    assert share(np.concatenate(seen[6:]), BEST) > 0.85


def test_an_item_that_is_never_seen_does_not_take_the_slot():
    site, broken, shown = Site(np.linspace(0.01, 0.06, 30)), 29, []
    for _ in range(400):
        served = site.serve(100, UNCONFIRMED)
        seen = served[(served["item"] != broken) & (site.luck.random(100) < 0.8)]
        site.now += 1
        site.report(seen, VIEW)
        site.report(seen[site.luck.random(len(seen)) < site.rates[seen["item"]]], REWARD, 1)
        shown.append(served["item"])
    assert share(np.concatenate(shown[200:]), broken) < 0.02


def test_a_mailing_is_not_taken_for_a_silence():
    site = Site(RATES)
    for day in range(6):
        site.now, sent = day * 86_400, []
        for _ in range(20):
            sent.append(site.serve(1000))
            site.now += 0.5
        mailing = np.concatenate(sent)
        clicked = site.luck.permutation(mailing[site.luck.random(len(mailing)) < site.rates[mailing["item"]]])
        for clicks, seconds in zip(np.array_split(clicked, 50), np.sort(site.luck.exponential(1800, 50)), strict=True):
            site.now = day * 86_400 + 10 + seconds
            site.report(clicks, REWARD, 1)
        assert day < 2 or share(mailing["item"], BEST) > 0.8


def test_one_backlog_of_clicks_does_not_skew_what_follows():
    site = Site(RATES)
    site.visit(50_000)
    held = []
    for _ in range(100):
        served = site.serve(50)
        held.append(served[site.luck.random(50) < site.rates[served["item"]]])
        site.now += 1
    site.report(np.concatenate(held), REWARD, 1)
    site.visit(5000)
    assert max(site.policy.explain(item, site.now).index for item in range(len(RATES))) < 0.08


def test_auto_starts_from_what_another_policy_has_seen():
    site, evidence = Site(np.append(np.full(49, 0.03), 0.06)[::-1]), Evidence()
    site.policy = RandomSettings().build(None, 0)
    site.visit(100_000, batch=1000)
    evidence.observe(np.concatenate(site.log).astype(site.log[0].dtype))
    site.policy = auto()
    site.policy.start_from(evidence)
    assert share(site.visit(200), 0) > 0.95


def test_auto_makes_up_slowly_for_what_another_policy_left_untested():
    rates = np.append(0.08, np.random.default_rng(0).lognormal(np.log(0.015), 0.6, 1999).clip(max=0.06))
    site, evidence = Site(rates), Evidence()
    site.policy = RandomSettings().build(None, 0)
    site.visit(40_000, batch=1000)
    site.visit(160_000, batch=1000, pool=pool_of(1))
    evidence.observe(np.concatenate(site.log).astype(site.log[0].dtype))
    site.policy = auto()
    site.policy.start_from(evidence)
    assert rates[site.visit(5000)].mean() > 0.85 * rates[0]


def test_a_model_that_is_thrown_away_is_fitted_again_and_retires_nothing_twice():
    site = Site(RATES)
    site.visit(30_000)
    before, retired = site.policy.explain(BEST, site.now), {each.item for each in site.retirements}
    site.policy.restore({})
    site.retirements.clear()
    assert site.policy.explain(BEST, site.now).index == pytest.approx(before.index, rel=0.05)
    assert share(site.visit(3000), BEST) > 0.9
    assert len(retired) > 5
    assert len(site.retirements) <= 2
