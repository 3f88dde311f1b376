import numpy as np
import pytest

from ennui.evidence.events import REWARD, UNCONFIRMED, VIEW
from ennui.simulation.rates import read_rates
from ennui.simulation.world import SHIPPED
from tests.policies.auto.slots import Site, share

ONE_STANDS_OUT = [0.01, 0.02, 0.06, 0.03, 0.015, 0.04, 0.02, 0.01, 0.03, 0.02]
BEST = 2
HOUR = 3600
SEEDS = range(3)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("delay", ["exponential", "fixed"])
def test_late_clicks_do_not_keep_the_best_item_out(seed, delay):
    site, due, shown = Site(ONE_STANDS_OUT, seed), {}, []
    for batch in range(1000):  # 10,000 impressions are always waiting for their clicks
        served = site.serve(100)
        shown.append(served["item"])
        for click in np.flatnonzero(site.luck.random(100) < site.rates[served["item"]]):
            wait = 100 if delay == "fixed" else int(site.luck.exponential(100))
            due.setdefault(batch + wait, []).append(served[click : click + 1])
        site.now += 1
        if batch in due:
            site.report(np.concatenate(due.pop(batch)), REWARD, 1)
    assert share(np.concatenate(shown[400:]), BEST) > 0.85


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("seconds_a_batch", [120, 1], ids=["nightly", "at no regular hour"])
def test_a_dip_of_60_percent_does_not_keep_the_best_item_out(seed, seconds_a_batch):
    site, days = Site(ONE_STANDS_OUT, seed), []
    for _ in range(3):
        days.append(site.visit(48_000, batch=100, seconds=seconds_a_batch))
        site.rates *= 0.4
        site.visit(24_000, batch=100, seconds=seconds_a_batch)
        site.rates /= 0.4
    assert min(share(day, BEST) for day in days[1:]) > 0.75


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("batch", [1000, 200_000])
def test_a_daily_send_spreads_its_risk_and_doubles_randoms_clicks_by_the_third_day(seed, batch):
    rates = np.random.default_rng(seed).permutation(read_rates(SHIPPED / "upworthy.csv").rates)
    site, tested = Site(rates, seed), np.zeros(len(rates), int)
    for day in range(3):
        site.now = day * 24 * HOUR
        sent = np.concatenate([site.serve(batch) for _ in range(200_000 // batch)])
        counts = np.bincount(sent["item"], minlength=len(rates))
        assert counts[tested == 0].max(initial=0) < 0.01 * len(sent)
        assert counts[tested < 500].max() < 0.25 * len(sent)
        tested += counts

        clicked = site.luck.permutation(sent[site.luck.random(len(sent)) < rates[sent["item"]]])
        delays = np.sort(np.minimum(site.luck.gamma(3, HOUR, len(clicked)), 23 * HOUR))
        for clicks, seconds in zip(np.array_split(clicked, 200), np.array_split(delays, 200), strict=True):
            site.now = day * 24 * HOUR + seconds[-1]
            site.report(clicks, REWARD, 1)
    assert rates[sent["item"]].mean() > 2 * rates.mean()


def test_impressions_that_nobody_saw_retire_nothing_and_do_not_stay_in_flight():
    site = Site(ONE_STANDS_OUT)
    site.visit(20_000)
    windows, retirements = site.policy.explain(BEST, site.now).windows, len(site.retirements)
    for _ in range(300):
        site.now += 1
        last = site.serve(200, UNCONFIRMED)
    assert share(last["item"], BEST) > 0.9
    assert len(site.retirements) == retirements
    assert site.policy.explain(BEST, site.now).windows[-1].size == pytest.approx(windows[-1].size, rel=0.02)


def one_in_five_seen(seed):
    site, shown = Site(ONE_STANDS_OUT, seed), []
    for _ in range(500):
        served = site.serve(200, UNCONFIRMED)
        seen = served[site.luck.random(200) < 0.2]
        site.now += 1
        site.report(seen, VIEW)
        site.report(seen[site.luck.random(len(seen)) < site.rates[seen["item"]]], REWARD, 1)
        shown.append(served["item"])
    return share(np.concatenate(shown[250:]), BEST), site.policy.explain(BEST, site.now).index


def test_the_best_item_is_found_when_one_impression_in_five_is_seen():
    shares, indices = np.transpose([one_in_five_seen(seed) for seed in range(20)])
    assert shares.mean() > 0.85
    assert indices.mean() == pytest.approx(0.06, rel=0.1)


def test_being_filtered_out_does_not_count_against_an_item():
    site = Site(ONE_STANDS_OUT)
    site.visit(20_000)
    assert BEST not in site.visit(20_000, barred=[BEST])
    assert site.policy.explain(BEST, site.now).state == "kept"
    assert share(site.visit(2000), BEST) > 0.9


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("batches", [1, 30], ids=["after each burst", "every 3,000 impressions"])
def test_clicks_reported_in_clumps_do_not_keep_the_best_item_out(seed, batches):
    site, shown = Site(ONE_STANDS_OUT, seed), []
    for _ in range(40):
        clicked = []
        for _ in range(batches):
            served = site.serve(3000 // batches)
            shown.append(served["item"])
            clicked.append(served[site.luck.random(len(served)) < site.rates[served["item"]]])
            site.now += 60 / batches
        site.report(np.concatenate(clicked), REWARD, 1)
    assert share(np.concatenate(shown[len(shown) // 4 :]), BEST) > 0.9
