import json
import math
from pathlib import Path

import numpy as np
import pytest
from pydantic import ValidationError

from ennui.evidence.events import ASIDE, OPENS, REVIVE, REWARD, UNCONFIRMED, VIEW
from ennui.policies.base import NO_ITEM
from ennui.policies.ucb_threshold import UcbThresholdSettings
from ennui.policies.ucb_threshold_exp3 import Exp3Schedule, UcbThresholdExp3Settings
from ennui.policies.ucb_tp import UcbTpSettings
from tests.policies.driver import Driver, pool_of

TRACES = [
    json.loads(line)
    for line in (Path(__file__).parents[1] / "data/ucb-threshold-traces.jsonl").read_text().splitlines()
]
FAILS_AT = 256  # zeros, for a horizon of 8,000 and a delta of 0.1: sqrt(12 ln 8000 / 128) is 0.918


def rule(items=3, **settings):
    settings = {"horizon": 8000, "delta": 0.1} | settings
    return Driver(UcbThresholdSettings(**settings).build(None, 0), items)


@pytest.mark.parametrize("trace", TRACES, ids=lambda trace: trace["name"])
def test_it_draws_fresh_items_when_the_papers_own_code_does(trace):
    slot = rule(100, horizon=trace["horizon"], delta=trace["delta"])
    shown = [slot.step(reward) for reward in trace["rewards"]]
    assert [step for step in range(1, len(shown)) if shown[step] != shown[step - 1]] == trace["fresh_at"]
    assert len(set(shown)) == len(trace["fresh_at"]) + 1


@pytest.mark.parametrize(
    ("known", "delta"),
    [
        ({"total_rotting": 1}, 0.01),
        ({"total_rotting": 0}, 0.001),
        ({"total_rotting": 1, "beta": 0.5}, 0.01),
        ({"total_rotting": 100, "beta": 2}, 0.1),
        ({"abrupt_changes": 100}, 0.01),
        ({"abrupt_changes": 1000, "beta": 2}, 0.1),
        ({"abrupt_changes": 4, "total_rotting": 1}, 0.002),
        ({"beta": 2}, 0.01),
    ],
)
def test_delta_follows_from_what_is_known(known, delta):
    assert UcbThresholdSettings(horizon=10**6, **known).effective_delta == pytest.approx(delta)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"horizon": 100}, "give either delta"),
        ({"horizon": 100, "delta": 0.1, "beta": 1}, "give either delta"),
        ({"horizon": 100, "total_rotting": 101}, "cannot exceed horizon"),
        ({"horizon": 100, "delta": math.nan}, "delta"),
        ({"horizon": 1, "delta": 0.1}, "horizon"),
    ],
)
def test_bad_parameters_are_named(settings, cause):
    with pytest.raises(ValidationError, match=cause):
        UcbThresholdSettings(**settings)


def test_history_waits_for_its_oldest_impression():
    slot = rule()
    served = slot.serve(FAILS_AT)
    assert slot.report(served[:0:-1], REWARD, 0) == []
    assert slot.peek() == 2
    (retirement,) = slot.report(served[:1], REWARD, 0)
    assert (retirement.item, retirement.window.size, retirement.window.reward) == (2, FAILS_AT, 0)
    assert retirement.window.bound == pytest.approx(math.sqrt(12 * math.log(8000) / FAILS_AT))
    assert slot.peek() == 1
    assert slot.policy.explain(2, slot.now).windows == [retirement.window]


def test_silence_settles_as_zero_and_a_later_click_changes_nothing():
    slot = rule(settle_after=5)
    served = slot.serve(FAILS_AT)
    slot.now += 4.9
    assert slot.peek() == 2
    slot.now += 0.1
    assert slot.peek() == 1
    assert len(slot.report(served, REWARD, 1)) == 1


def test_a_click_on_an_earlier_run_is_never_credited_to_the_next():
    slot = rule(items=1)
    first = slot.serve(2 * FAILS_AT)
    slot.report(first[:FAILS_AT], REWARD, 0)
    assert slot.serve(FAILS_AT)["flags"][0] == OPENS
    slot.report(first[FAILS_AT:], REWARD, 1)
    assert slot.policy.explain(0, slot.now + 60).windows[-1].reward == 0


def test_the_longest_rested_returns_once_all_are_retired_and_an_arrival_goes_first():
    slot = rule()
    assert [slot.step(-100) for _ in range(5)] == [2, 1, 0, 2, 1]
    slot.pool = pool_of(4)
    assert [slot.step(-100) for _ in range(3)] == [3, 0, 2]


def test_it_starts_over_at_the_horizon_even_inside_a_batch():
    served = rule(items=2, horizon=3).serve(10)
    assert served["item"].tolist() == [1, 1, 1, 0, 0, 0, 1, 1, 1, 0]
    assert np.flatnonzero(served["flags"] == OPENS).tolist() == [0, 3, 6, 9]


@pytest.mark.parametrize("narrowing", [{"barred": [2]}, {"pool": pool_of(2)}])
def test_a_filtered_request_gets_a_stand_in_that_is_not_counted(narrowing):
    slot = rule()
    slot.step(1)
    served = slot.serve(FAILS_AT, **narrowing)
    assert set(served["item"]) == {0, 1}
    assert set(served["flags"]) == {ASIDE}
    assert slot.report(served, REWARD, -100) == []
    assert [slot.step(-100), slot.step(-100)] == [2, 1]


def test_no_retired_item_returns_for_a_filter_while_the_slot_has_an_untried_one():
    slot = rule()
    slot.step(-100)
    assert slot.serve(barred=[0, 1])[["item", "flags"]].tolist() == [(2, ASIDE)]


def test_it_moves_on_when_its_item_leaves_the_slot():
    slot = rule()
    slot.step(1)
    slot.pool = pool_of(2)
    assert slot.serve()[["item", "flags"]].tolist() == [(1, OPENS)]
    slot.pool = pool_of(0)
    assert slot.peek() == NO_ITEM


def test_unconfirmed_impressions_count_only_once_viewed():
    slot = rule(horizon=8000)
    served = slot.serve(1000, flags=UNCONFIRMED)
    slot.now += 3600
    slot.report(served[: FAILS_AT - 1][::-1], VIEW)
    slot.now += 60
    assert slot.peek() == 2
    slot.report(served[-1:], VIEW)
    assert len(slot.report(served[-1:], REWARD, 0)) == 1


def test_a_revived_item_is_next_in_line():
    slot = rule()
    served = slot.serve()
    slot.report(served, REWARD, -100)
    slot.step(1)
    slot.report(served, REVIVE)
    assert slot.policy.explain(2, slot.now).state == "fresh"
    assert [slot.step(-100) for _ in range(3)] == [1, 2, 0]


def test_exp3_starts_each_block_on_a_fresh_item_and_cuts_the_last_at_the_horizon():
    slot = Driver(UcbThresholdExp3Settings(horizon=10).build(None, 0), 20)
    shown = [slot.step(1) for _ in range(15)]
    assert np.flatnonzero(np.diff(shown)).tolist() == [3, 7, 9, 13]


def test_exp3_weighs_a_block_as_the_paper_says():
    schedule = Exp3Schedule(10_000, seed=0)  # H = 100 and B = 4
    block = schedule.begin(0)
    assert block.confidence == pytest.approx(12 * math.log(100))
    schedule.begin(70)
    alpha = math.sqrt(4 * math.log(4) / ((math.e - 1) * 100))
    weights = np.ones(4)
    gain = 0.5 + 70 / (100 * 100 * math.log(100) + 4 * math.sqrt(100 * math.log(10_000)))
    weights[[0.5, 0.75, 0.875, 0.9375].index(block.threshold)] = math.exp(alpha * gain)
    assert schedule.chances() == pytest.approx((1 - alpha) * weights / weights.sum() + alpha / 4)


def test_ucb_tp_retires_when_its_corrected_mean_fails():
    slot, rho = Driver(UcbTpSettings(horizon=1000, rotting_rate=0.001).build(None, 0), 2), 0.001

    def index(n):
        return np.mean(0.5 + rho * np.arange(n)) - rho * n + math.sqrt(8 * math.log(1000) / n)

    assert [slot.step(0.5) for _ in range(400)].index(0) == next(n for n in range(1, 400) if index(n) < 0.9)
