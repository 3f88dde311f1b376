"""The goal's estimators by hand, and `auto` in a small shop."""

import numpy as np
import pytest

from ennui.compiled import table
from ennui.engine.deciding import Engine, logged
from ennui.engine.rules import Rules, anonymous
from ennui.evidence.descriptions import Traits, price_number
from ennui.evidence.events import OUTCOME, RETRACTION, REWARD
from ennui.evidence.outcomes import ItemOutcomes
from ennui.evidence.signals import NO_READERS
from ennui.evidence.tables import Evidence
from ennui.policies.auto.goal import fit_conversion, fit_orders
from ennui.policies.auto.policy import DEFAULTS, Auto
from ennui.policies.base import Pool

PURCHASE = 7


def orders(*values):
    rows = table(ItemOutcomes, len(values))
    for row, own in zip(rows, values, strict=True):
        row["counts"][1], row["values"][1], row["largest"][1] = len(own), sum(own), max(own)
    return rows


@pytest.mark.parametrize(("value_of", "slope"), [(lambda price: price, 1), (lambda _: 1, 0)])
def test_order_values_follow_the_price_only_where_they_do(value_of, slope):
    prices = np.geomspace(5, 500, 30)
    _, found, own = fit_orders(
        orders(*([value_of(price)] * 3 for price in prices)), np.log(prices / 50), np.full(30, 3)
    )
    assert found == pytest.approx(slope, abs=0.02)
    assert own == pytest.approx(1, abs=0.02)


def test_a_huge_order_counts_as_three_of_the_items_others():
    _, _, own = fit_orders(orders(*[[10] * 4] * 200, [10, 10, 10, 1e9]), np.zeros(201), np.ones(201))
    assert own[-1] == pytest.approx((1 + 3 + 3) / (1 + 4), rel=0.02)


def test_conversion_recovers_its_rate_its_slope_and_its_spread():
    rng = np.random.default_rng(0)
    prices, exposure = rng.normal(0, 1, 2000), rng.uniform(20, 400, 2000)
    counts = rng.poisson(exposure * 0.05 * np.exp(-0.8 * prices) * rng.gamma(10, 0.1, 2000)).astype(float)
    usual, slope, _, shape = fit_conversion(counts, exposure, prices, 0, DEFAULTS)
    assert (usual, slope, shape) == pytest.approx((0.05, -0.8, 10), rel=0.12)


class Shop:
    """One round is 50 requests and a second."""

    def __init__(self, clicks, conversions, prices, delay=0):
        self.clicks, self.conversions, self.prices, self.delay = *map(np.array, (clicks, conversions, prices)), delay
        self.policy, self.evidence, self.engine = Auto(), Evidence(), Engine(Rules(0, first_item=0))
        self.policy.goal = PURCHASE
        self.policy.start_from(self.evidence)
        traits = table(Traits, len(clicks))
        traits["looks"], traits["price"] = 1, [price_number(price) for price in prices]
        self.pool, self.rng = Pool(np.arange(len(clicks), dtype=np.int32), traits), np.random.default_rng(1)
        self.now, self.due, self.last_clicks = 1000, {}, {}

    def play(self, rounds):
        """Each item's share of the last half."""
        shown = []
        for self.now in range(self.now + 1, self.now + 1 + rounds):  # noqa: B020
            now, asks = float(self.now), anonymous(50)
            choices = self.engine.choose(self.policy, self.rng, now, self.pool, self.pool, 1, (), asks)
            served = self.engine.answer(choices, asks, now, 50 * self.now, 0, 0, 0)
            self.policy.observe(logged(served, NO_READERS, self.pool, self.policy, self.evidence, 0))
            clicks = served[self.rng.random(50) < self.clicks[served["item"]]]
            self.last_clicks |= {item: clicks[[place]] for place, item in enumerate(clicks["item"].tolist())}
            self.send(clicks, REWARD, 1)
            self.due[self.now + self.delay] = clicks[self.rng.random(len(clicks)) < self.conversions[clicks["item"]]]
            if (bought := self.due.pop(self.now, None)) is not None:
                self.send(bought, OUTCOME, self.prices[bought["item"]])
            shown.append(served["item"])
        return (
            np.bincount(np.concatenate(shown[rounds // 2 :]), minlength=len(self.clicks)) / 50 / (rounds - rounds // 2)
        )

    def send(self, clicks, kind, values):
        events = clicks.copy()
        events["kind"], events["reward"], events["at"], events["outcome"] = (
            kind,
            values,
            self.now + 0.1,
            PURCHASE * (kind != REWARD),
        )
        self.policy.observe(events)


def test_before_any_purchase_it_goes_by_clicks_and_price():
    shares = Shop([0.2, 0.1, 0.02], [0] * 3, [10, 400, 400]).play(100)
    assert shares[1] > 2 * max(shares[0], shares[2])


def test_one_huge_order_does_not_throw_it_and_its_refund_takes_it_away():
    shop = Shop([0.1] * 10, [0.2] + [0.03] * 9, [50] * 10)
    shop.play(300)
    before = shop.policy.learned().goal_per_click
    shop.send(shop.last_clicks[5], OUTCOME, 1e9)
    assert shop.policy.learned().goal_per_click < 1.5 * before
    shop.send(shop.last_clicks[5], RETRACTION, 1e9)
    assert shop.policy.learned().goal_per_click == pytest.approx(before, rel=0.05)  # its long delay still counts
    shop.send(shop.last_clicks[5], OUTCOME, 1e9)
    assert shop.play(100)[0] > 0.8


def test_it_learns_the_goals_own_delay_and_still_finds_the_seller():
    shop = Shop([0.1] * 5, [0.3] + [0.03] * 4, [50] * 5, delay=60)
    assert shop.play(500)[0] > 0.8
    learned = shop.policy.learned()
    assert (learned.goal_delay_seconds, learned.click_delay_seconds) == pytest.approx((60, 0.1), rel=0.2)


def test_a_best_seller_that_stops_selling_gives_way_though_it_is_still_clicked():
    shop = Shop([0.1, 0.1], [0.4, 0.15], [50, 50])
    assert shop.play(1000)[0] > 0.9
    shop.conversions[0] = 0
    assert shop.play(300)[1] > 0.8


@pytest.mark.parametrize(("clicks", "conversion", "price"), [(0.05, 0, 1500), (0.2, 0.003, 30), (0.4, 0, 30)])
def test_an_item_that_is_much_clicked_or_dear_and_hardly_sells_gives_way(clicks, conversion, price):
    shop = Shop([clicks] + [0.05] * 10, [conversion] + [0.08] * 10, [price, *range(20, 50, 3)])
    assert shop.play(2000)[0] < 0.2


@pytest.mark.parametrize("seed", range(8))
def test_absurd_prices_and_values_overflow_nothing(seed):
    rng = np.random.default_rng(seed)
    amounts = [0, 5e-324, 1e-300, 1e-9, 0.01, 1, 20, 999, 1e12]
    shop = Shop([0.3] * 12, [0.3] * 12, rng.choice(amounts, 12))
    shop.prices = rng.choice(amounts, 12)  # what is paid
    assert shop.play(30).sum() == pytest.approx(1)
    assert np.isfinite([shop.policy.explain(item, shop.now).index for item in shop.last_clicks]).all()


def test_the_slope_of_conversion_settles_where_two_prices_are_far_apart():
    prices = np.array([-0.5, 0.5]) * np.log(5000)
    _, slope, _, _ = fit_conversion(np.array([314.0, 101]), np.array([1346.0, 294]), prices, -0.5, DEFAULTS)
    assert slope == pytest.approx(np.log(101 / 294 * 1346 / 314) / np.log(5000), abs=0.05)
