import numpy as np

from ennui.evidence.events import OPENS, REVIVE
from tests.policies.auto.slots import Site, share

RATES = [0.05, 0.1, 0.3, 0.12, 0.02]


def test_an_item_that_stops_working_is_retired_once_with_the_window_that_shows_it():
    site = Site(RATES)
    site.visit(10_000)
    assert site.policy.explain(2, site.now).state == "kept"
    site.rates[2] = 0.01
    assert np.sum(site.visit(10_000) == 2) < 500
    (retirement,) = (retirement for retirement in site.retirements if retirement.item == 2)
    assert retirement.window.size < 500
    assert retirement.window.reward / retirement.window.size < retirement.window.bound < retirement.threshold
    assert site.policy.explain(2, site.now).state == "retired"


def test_an_index_is_the_least_of_its_windows_bounds():
    site = Site(RATES)
    site.visit(5000)
    site.rates[2] = 0
    site.visit(1000)
    for item in range(len(RATES)):
        explanation = site.policy.explain(item, site.now)
        assert explanation.index == min(window.bound for window in explanation.windows)
        assert [window.size for window in explanation.windows] == sorted(w.size for w in explanation.windows)


def test_equal_items_do_not_flicker_in_and_out():
    site = Site([0.1] * 5)
    site.visit(100_000)
    assert len(site.retirements) < 30


def test_a_retired_item_returns_when_nothing_is_better():
    site = Site(RATES)
    site.visit(10_000)
    assert site.policy.explain(3, site.now).state == "retired"
    choices = site.choose(2, barred=[0, 1, 2, 4])
    assert choices.items.ravel().tolist() == [3, 3]
    assert choices.flags.ravel().tolist() == [OPENS, 0]


def test_a_revived_item_is_tried_again_and_kept_if_it_now_earns_its_place():
    site = Site(RATES)
    served = site.serve(1, barred=[0, 1, 2, 3])
    site.visit(10_000)
    site.rates[4] = 0.8
    site.report(served, REVIVE)
    assert site.peek() == 4
    assert share(site.visit(2000), 4) > 0.8
