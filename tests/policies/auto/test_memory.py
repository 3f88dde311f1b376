import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from ennui.evidence.events import EVENT
from tests.policies.auto.slots import Site, auto, share
from tests.policies.driver import Driver, frozen, loaded, saved


def wild_events(seed, count=3000):
    """Any kind, flag, position and repeat; unknown items; stamps out of order; rewards of any size."""
    rng = np.random.default_rng(seed)
    events = np.zeros(count, EVENT)
    events["kind"] = rng.choice(5, count, p=[0.6, 0.1, 0.28, 0.01, 0.01])
    events["flags"] = rng.integers(16, size=count) * (rng.random(count) < rng.random())
    events["position"], events["repeat"] = rng.integers(50, size=count), rng.integers(256, size=count)
    events["step"] = np.arange(count) - rng.integers(rng.choice([1, 50, 10**6]), size=count)
    events["item"] = rng.integers(rng.choice([1, 5, 300, 100_000]), size=count)
    events["at"] = 1.8e9 + rng.exponential(10 ** rng.uniform(-5, 5), count).cumsum() + rng.normal(0, 0.005, count)
    events["served_at"] = events["at"] - rng.normal(1, 1, count) * 10 ** rng.uniform(-4, 7)
    low, high = np.sort(rng.uniform(-20, 12, 2))
    events["reward"] = 10 ** rng.uniform(low, high, count) * (rng.random(count) < 0.9)
    events["reward"][rng.random(count) < rng.choice([0, 0, 0.002, 0.5, 1])] *= -1
    events.flags.writeable = False
    return events


def size(policy):
    return sum(len(array) for part in frozen(policy) for array in part.values())


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.lists(st.integers(0, 3000), max_size=12))
def test_copies_agree_however_events_are_cut_and_whether_or_not_they_were_restored(seed, cuts):
    events, whole, pieces, retirements = wild_events(seed), auto(), auto(), []
    for piece in np.split(events, sorted(cuts)):
        retirements += pieces.observe(piece)
        Driver(pieces, 2000).choose(3, 2)
        pieces.explain(0, 2e9)
        pieces = loaded(auto(), saved(pieces))
    assert whole.observe(events) == retirements
    assert frozen(whole) == frozen(pieces)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.integers(0, 2**32))
def test_no_run_of_events_leaves_a_position_unfilled_or_a_figure_undefined(seed):
    events, policy = wild_events(seed), auto()
    policy.observe(events[:2000])
    policy.forget(np.array([1, 1, 3, 10**9], np.int32))
    retirements = policy.observe(events[2000:])
    for items in (5, 2000):
        assert all(len(set(row) - {-1}) == 5 for row in Driver(policy, items).choose(4, 5).items.tolist())
    told = repr([policy.learned(), retirements, [policy.explain(item, events["at"][-1]) for item in range(5)]])
    assert "nan" not in told
    assert "inf" not in told


def test_memory_follows_the_items_tried():
    site = Site(np.full(100_000, 0.05))
    empty = size(site.policy)
    tried = np.unique(site.visit(20_000))
    assert empty < 20_000
    assert size(site.policy) < empty + 2000 * len(tried)
    site.policy.forget(tried)
    assert size(site.policy) == empty


def test_forgetting_some_items_leaves_the_others_histories_alone():
    site = Site([0.3, 0.05, 0.05, 0.1, 0.05])
    site.visit(5000)
    before = site.policy.explain(0, site.now)
    site.policy.forget(np.array([4, 2], np.int32))
    assert site.policy.explain(0, site.now) == before
    assert site.policy.explain(4, site.now).state == "fresh"
    assert share(site.visit(2000), 0) > 0.8
