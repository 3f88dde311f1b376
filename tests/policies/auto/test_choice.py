import numpy as np
import pytest

from ennui.evidence.events import OPENS
from ennui.policies.base import SMALL_POOL, VIEWER_ITEM, Pool, Requests
from ennui.simulation.world import load_world
from tests.policies.auto.slots import Site, auto, simulate
from tests.policies.driver import Driver, pool_of


@pytest.mark.parametrize("items", [10, 1_000_000])
def test_untried_items_are_opened_newest_first(items):
    served = Driver(auto(), items).serve(100)
    assert served["item"][served["flags"] == OPENS][:3].tolist() == [items - 1, items - 2, items - 3]


def test_a_new_arrival_is_tried_even_beside_an_outstanding_item():
    site = Site([0.01] * 20 + [0.5, 0.01])
    site.pool = pool_of(21)
    site.visit(20_000)
    site.pool = pool_of(22)
    assert 21 in site.visit(100, batch=100)


def test_a_large_pool_gets_the_same_answers_as_reading_every_item():
    rng = np.random.default_rng(0)
    site = Site(rng.lognormal(-2.5, 0.6, 3 * SMALL_POOL))
    for start in range(0, 3000, 50):
        site.serve(1, width=50, pool=Pool(np.arange(start, start + 50, dtype=np.int32)))
    site.visit(60_000, batch=500, width=5)
    tried = np.array([item for item in site.pool.items if site.policy.explain(item, site.now).state != "fresh"])
    members = np.sort(rng.permutation(tried)[: SMALL_POOL + 1]).astype(np.int32)
    large, small = Pool(members), Pool(members[1:])
    for batch in (1, 7, 5000):
        site.visit(batch, batch=batch)
        keys = dict(zip(site.policy.evidence.histories["item"], site.policy._beliefs["priority"], strict=False))
        rows = [site.choose(1, 20, members[:1], pool).items[0, :-1].tolist() for pool in (large, small)]
        highest = sorted((keys[item] for item in members[1:]), reverse=True)[:20]
        assert rows[0] == rows[1]
        assert {keys[item] for item in rows[0]} <= set(highest)


def test_a_viewer_is_moved_on_from_what_they_have_often_seen():
    site = Site([0.2, 0.25])
    site.visit(20_000)
    viewer_items = np.array([(1, 200, True, False)], VIEWER_ITEM)
    requests = Requests(
        site.now, site.pool, site.pool, np.zeros(1, np.uint8), np.array([0, 0, 1], np.int32), viewer_items
    )
    assert site.policy.choose(requests, site.luck).items.ravel().tolist() == [1, 0]


def test_a_request_that_bars_a_thousand_of_the_best_items_is_still_filled():
    site = Site(np.full(2000, 0.1))
    site.visit(2000, width=20)
    row = site.choose(1, 50, barred=np.arange(1000, 2000)).items[0]
    assert len(set(row)) == 50
    assert ((row >= 0) & (row < 1000)).all()


def test_workers_on_stale_views_do_not_all_open_the_same_items():
    world = load_world("short-lived", requests=150_000)
    alone, crowd = (len(simulate(world, workers=workers)[1].evidence.histories) for workers in (1, 8))
    assert crowd > alone / 2


def test_a_large_pool_of_poor_items_is_filled_whatever_lies_outside_it():
    site = Site(np.repeat([0.3, 0.01], 3 * SMALL_POOL))
    good, poor = (Pool(half.copy()) for half in np.split(site.pool.items, 2))
    for pool in (good, poor):
        site.visit(3000, batch=100, width=20, pool=pool)
    assert len(set(site.choose(1, 50, pool=poor).items[0]) & set(poor.items)) == 50
