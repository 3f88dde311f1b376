"""Each estimator on a case that is small enough to work out by hand. They run uncompiled, so that any can be called."""

import math
import sys

import numpy as np
import pytest
from numba.core.dispatcher import Dispatcher

from ennui.compiled import table
from ennui.evidence import fast_math
from ennui.evidence.conditions import CLICKED, POSITION, REPEAT, SIGNAL, SILENT
from ennui.evidence.descriptions import HINT_STEP, PAST
from ennui.evidence.records import Bucket, History, Totals
from ennui.evidence.signals import KINSHIP, USUAL_SLOPES
from ennui.policies.auto import changes, exposure, model, priors, selector, wear, weights
from ennui.policies.auto.constants import Constants
from ennui.policies.auto.policy import blank_model
from ennui.policies.auto.state import FALL, HEALING, RENEWAL, Belief, Posterior, TagEffects

LIFE_OF_1024 = 12  # the curve


@pytest.fixture(autouse=True)
def uncompiled(monkeypatch):
    for name, module in list(sys.modules.items()):
        if name.startswith(("ennui.policies.auto.", "ennui.evidence.")):
            for attribute, value in list(vars(module).items()):
                if isinstance(value, Dispatcher):
                    monkeypatch.setattr(module, attribute, value.py_func)


def one(record, **fields):
    rows = table(record, 1)
    for name, value in fields.items():
        rows[name] = value
    return rows[0]


def slot(**constants):
    return blank_model(Constants(**constants))[0]


def counted(clicks, impressions, **fields):
    """An item that was shown without a break, one impression a step."""
    item, count = one(Posterior, count=len(clicks), dispersion=1, weight=1, **fields), len(clicks)
    item.clicks[:count], item.total_clicks, item.weighted_clicks = clicks, sum(clicks), sum(clicks)
    item.exposure[:count] = item.impressions[:count] = item.steps[:count] = impressions
    item.age[: count + 1] = item.impressions[: count + 1].cumsum() - item.impressions[: count + 1] / 2
    item.use[:] = item.age
    return item


def bucket_of(impressions, reward=0, **fields):
    buckets = table(Bucket, 1)
    buckets["conditions"][0, [POSITION, REPEAT, CLICKED]] = impressions
    for name, value in (fields | {"served": impressions, "seen": impressions, "reward": reward}).items():
        buckets[name] = value
    return buckets


@pytest.mark.parametrize("x", [1e-200, 0.7, 1, 1.42, 12345.6])
def test_the_fast_logarithm_and_exponential_agree_with_the_librarys(x):
    assert fast_math.log(x) == pytest.approx(math.log(x), abs=1e-9)
    assert fast_math.exp(math.log(x) / 2) == pytest.approx(math.sqrt(x), rel=1e-5)
    assert changes.log_gamma(x + 0.5) == pytest.approx(math.lgamma(x + 0.5), abs=0.02)


@pytest.mark.parametrize(("served", "share"), [((999, 999), 0), ((950, 950), 0.75), ((0, 0), 1), ((0, 1000), 0.968)])
def test_an_impression_counts_by_the_share_of_rewards_that_are_quicker_than_its_age(served, share):
    totals, fitted = one(Totals, rewards=4, first_at=-1e9, now=1000), slot()
    totals.delays[exposure.delay_bin(9)], totals.delays[exposure.delay_bin(101)] = 3, 1  # the mean is 32 s
    exposure.fit_delay(fitted, totals)
    bucket = bucket_of(10, first_at=served[0], last_at=served[1])[0]
    assert exposure.arrived_share(fitted, totals, bucket) == pytest.approx(share, abs=0.003)


@pytest.mark.parametrize(("served", "share"), [((900, 980), 1), ((971, 990), 0.5), ((985, 999), 0)])
def test_where_rewards_come_in_clumps_all_that_was_served_before_the_last_one_counts(served, share):
    totals, bucket = (
        one(Totals, rewards=9, now=1000, clumped_at=980, clumped_step=980, clump_seconds=60),
        bucket_of(10)[0],
    )
    bucket.first_step, bucket.last_step = served
    assert exposure.arrived_share(slot(), totals, bucket) == pytest.approx(share, abs=1e-3)


def test_one_freak_reward_counts_as_the_next_largest():
    totals, fitted = one(Totals, seen=1000, rewards=100, reward=599, squares=92, largest=1), slot()
    totals.largest[0] = 500
    exposure.fit_rewards(fitted, totals)
    assert (fitted.limit, fitted.size, fitted.offset) == (1, 1, 0)
    item, history = one(Posterior), one(History, buckets=1)
    exposure.gather(fitted, totals, history, bucket_of(100, 504, largest=500, last_at=-1), one(Belief), item)
    assert item.clicks[0] * item.dispersion == pytest.approx(5)


def test_negative_rewards_are_offset_by_their_root_mean_square():
    totals, fitted = one(Totals, seen=100, rewards=50, squares=168, negative_squares=100, largest=2), slot(offset=3)
    exposure.fit_rewards(fitted, totals)  # 25 of +2, 25 of -2 and 50 of 0 become 5, 1 and 3
    assert (fitted.offset, fitted.size) == pytest.approx((3, (25 * 25 + 25 + 50 * 9) / 300))


def test_a_buckets_exposure_is_its_impressions_times_each_factors_mean_weight():
    fitted, buckets, item = slot(), bucket_of(100, last_at=-1, last_step=99), one(Posterior)
    fitted.weights[[POSITION + 1, CLICKED, SILENT]] = 0.5, 1.2, 0.1
    buckets["conditions"][0, [POSITION, POSITION + 1, SILENT]] = 60, 40, 50
    exposure.gather(
        fitted, one(Totals, rewards=1, steps_per_reward=1e9), one(History, buckets=1), buckets, one(Belief), item
    )
    assert item.exposure[0] * item.dispersion == pytest.approx((60 + 40 * 0.5) * 1.2 * (0.5 + 0.5 * 0.1))


def test_a_curves_likelihood_is_the_gamma_poisson_marginal():
    item = counted([40, 10], [2048, 2048], shape=2, rate=100)
    wear.score_curves(0.2, item)
    first, second = 0.2 + 0.8 / 2, 0.2 + 0.8 / 8  # after one half-life, and after three
    ratio = first**40 * second**10 * ((100 + 4096) / (100 + 2048 * (first + second))) ** 52
    assert math.log(item.likelihood[LIFE_OF_1024] / item.likelihood[0]) == pytest.approx(math.log(ratio), abs=0.15)
    assert item.left[LIFE_OF_1024] == pytest.approx(0.2 + 0.8 / 16, abs=0.005)


def changed(clicks, impressions):
    item, fitted = counted(clicks, impressions, shape=2, rate=20), slot(fall_depth=0.2)
    item.scale, fitted.hazards[:], fitted.change_shape = wear.score_curves(0.1, item), 1e-5, 2
    item.curve_odds = item.likelihood[0]
    changes.score_changes(fitted, item, 0.99)
    return item


def marginal(shape, rate, clicks, impressions):
    return rate**shape / math.gamma(shape) * math.gamma(shape + clicks) / (rate + impressions) ** (shape + clicks)


def test_a_changes_odds_are_its_hazard_times_the_two_parts_marginals_over_the_wholes():
    item = changed([10, 0], [100, 100])  # the level is 12 / 120 before it
    for change, rate in ((FALL, 2 / 0.02), (RENEWAL, 2 / 0.1)):
        odds = 1e-5 * 100 * marginal(2, 20, 10, 100) * marginal(2, rate, 0, 100) / marginal(2, 20, 10, 200)
        assert item.odds[change, 1] / item.likelihood[0] == pytest.approx(odds, rel=0.01)
        assert item.rate_after[change, 1] == pytest.approx(2 / (rate + 100))


def test_only_an_item_that_fell_and_then_did_well_again_has_healed():
    healed, still_fallen = changed([50, 0, 6], [500, 300, 30]), changed([50, 0, 0], [500, 300, 30])
    assert healed.odds[HEALING, 2] > healed.odds[FALL, 1]
    assert still_fallen.odds[HEALING, 2] < 1e-3 * still_fallen.odds[FALL, 1]
    assert healed.rate_after[HEALING, 2] == pytest.approx(0.1)


def test_the_level_is_the_priors_mean_with_no_evidence_and_the_items_own_with_much():
    item = one(Posterior)
    model.weigh_levels(slot(), item, math.log(0.02), 0.5, 0, 0)
    assert (item.level, item.level_variance) == pytest.approx((0.02 * math.exp(0.125), math.expm1(0.25)), rel=0.03)
    model.weigh_levels(slot(), item, math.log(0.02), 0.5, 1000, 10_000)
    assert (item.level, item.level_variance) == pytest.approx((0.1, 1 / 1000), rel=0.03)


def test_the_index_is_where_the_hope_of_a_better_level_pays_for_trying():
    item = one(Posterior, level=1.2, levels=np.linspace(0.2, 3.2, 16))
    item.mass[[4, 14]] = 0.9, 0.1  # it is 1, or else 3
    assert selector.optimistic_level(item, 10, math.inf) == pytest.approx(2.1)  # 2.1 - 1.2 = 10 * 0.1 * (3 - 2.1)
    assert selector.optimistic_level(item, 10, 2) == pytest.approx(1.6)


def test_a_windows_bound():
    assert selector.window_bound(8, 100, 4) == pytest.approx((8 + 8 + 4) / 100)


def test_each_positions_weight_is_its_rewards_over_its_forecast_and_an_unseen_one_follows_their_power_law():
    fitted = slot()
    fitted.sums.rewarded[:2], fitted.sums.expected[:2] = (2000, 300), (1000, 1000)
    weights.fit_declining(fitted.weights, fitted.sums, POSITION, REPEAT, 1e-6)
    assert fitted.weights[:3] == pytest.approx([1, 0.15, 0.15 ** math.log2(3)])


def fitted_to(levels, tags=(), past=()):
    """Items whose levels are measured all but exactly."""
    fitted, effects = slot(spread_items=1e-6), table(TagEffects, 1 if tags else 0)
    histories, beliefs = table(History, len(levels)), table(Belief, len(levels))
    beliefs["level_clicks"], beliefs["level_exposure"] = np.multiply(levels, 1e6), 1e6
    histories["description"]["tags"][: len(tags), 0] = tags
    histories["description"]["hints"][: len(past), PAST] = np.divide(past, HINT_STEP)
    for _ in range(60):
        priors.fit_priors(fitted, one(Totals, items=len(levels)), histories, beliefs, effects, one(Posterior))
    return fitted, effects


def test_the_prior_comes_to_the_mean_and_spread_of_well_measured_levels():
    fitted, _ = fitted_to([0.05, 0.2])
    assert (math.exp(fitted.centre), fitted.spread) == pytest.approx((0.1, math.log(2)), rel=0.01)


def test_a_tags_effect_is_the_mean_of_its_items_and_the_spread_is_what_that_leaves():
    fitted, (effects,) = fitted_to([0.04, 0.05, 0.16, 0.2] * 10, tags=[1, 1, 2, 2] * 10)
    assert effects.effects[2] - effects.effects[1] == pytest.approx(math.log(4), rel=0.01)
    assert fitted.spread == pytest.approx(math.log(1.25) / 2, rel=0.02)


@pytest.mark.parametrize(("past", "slope"), [([-1, -1, 1, 1], math.log(2)), ([-1, 1, -1, 1], 0)])
def test_a_hints_slope_is_that_of_the_levels_on_it(past, slope):
    fitted, _ = fitted_to([0.05, 0.05, 0.2, 0.2] * 10 + [0.07, 0.14] * 10, past=past * 10)
    assert fitted.hint_slopes[PAST] == pytest.approx(slope, abs=0.03)


def test_a_slope_is_its_guess_times_the_chance_that_it_means_anything_until_it_is_measured():
    assert priors.shrunk(0, 0, 0.8, 0.5, 0.25) == pytest.approx((0.6, 0.75 * (0.25 + 0.25 * 0.64)), rel=1e-3)
    assert priors.shrunk(0.3 * 1e4, 1e4, 0.8, 0.5, 0.25) == pytest.approx((0.3, 1e-4), rel=0.01)
    assert priors.shrunk(0.01 * 1e4, 1e4, 0.8, 0.5, 0.25)[0] < 0.001


def test_a_signals_slope_comes_to_the_logarithm_of_its_rewards_over_their_forecast():
    fitted, shared = slot(), SIGNAL + 1  # all its tags are the page's
    fitted.sums.rewarded[shared], fitted.sums.expected[shared] = 3000, 1000 * math.exp(USUAL_SLOPES[KINSHIP])
    for _ in range(10):
        fitted.sums.precisions[KINSHIP] = 1000 * math.exp(fitted.slopes[KINSHIP])
        weights.fit_slope(fitted, KINSHIP)
    assert fitted.slopes[KINSHIP] == pytest.approx(math.log(3), abs=0.01)
