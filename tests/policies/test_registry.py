"""What the service relies on, for every policy that a slot can name."""

from typing import get_args

import numpy as np
import pytest

from ennui.evidence.events import REVIVE, REWARD, UNCONFIRMED, VIEW
from ennui.policies.base import NO_ITEM, SMALL_POOL, Pool
from ennui.policies.registry import AnyPolicy
from tests.policies.driver import Driver, frozen, loaded, saved

REQUIRED = {"horizon": 150, "items": ["a"]}
WANTED = {"delta": 0.1, "settle_after": 5}


@pytest.fixture(params=get_args(get_args(AnyPolicy)[0]), ids=lambda settings: settings.model_fields["name"].default)
def settings(request):
    fields = request.param.model_fields
    return request.param(**{name: value for name, value in (REQUIRED | WANTED).items() if name in fields})


def busy_slot(settings, items, reward_range):
    """Serve filtered batches with views, late rewards and revivals, checking every answer."""
    rng = np.random.default_rng(items)
    slot, waiting = Driver(settings.build(reward_range, 7), items), []
    for _ in range(120):
        slot.now += rng.exponential(1)
        narrow = Pool(np.sort(rng.permutation(slot.pool.items)[: rng.integers(8)]))
        pool = narrow if rng.random() < 0.2 else slot.pool
        barred = rng.permutation(slot.pool.items[-6:])[: rng.integers(4)] if rng.random() < 0.3 else ()
        requests, width = rng.integers(1, 40), rng.integers(1, 5)
        choices = slot.choose(requests, width, barred, pool)
        eligible = set(pool.items.tolist()) - set(barred)
        filled = min(1 if slot.policy.exact else width, len(eligible))
        assert choices.items.shape == choices.flags.shape == (requests, width)
        assert (choices.items[:, filled:] == NO_ITEM).all()
        for row in choices.items[:, :filled].tolist():
            assert len(eligible.intersection(row)) == filled

        unconfirmed = rng.random() < 0.3
        served = slot.record(choices, UNCONFIRMED * unconfirmed)
        seen = served[rng.permutation(len(served))[: len(served) // 2]]
        if unconfirmed:
            slot.report(seen, VIEW)
        waiting.append(seen)
        if len(waiting) > 2:
            rewarded = waiting.pop(rng.integers(3))
            slot.report(rewarded, REWARD, rng.uniform(*(reward_range or (-30, 10)), len(rewarded)))
        if rng.random() < 0.03:
            slot.report(served[:1], REVIVE)
    return slot


@pytest.mark.parametrize(("items", "reward_range"), [(1, (0, 1)), (5, None), (40, (0, 5)), (2 * SMALL_POOL, None)])
def test_answers_are_valid_and_copies_agree_however_events_are_cut_or_restored(settings, items, reward_range):
    slot = busy_slot(settings, items, reward_range)
    events = np.concatenate(slot.log)
    copy, retirements = settings.build(reward_range, 7), []
    for chunk in np.split(events, np.sort(np.random.default_rng(0).integers(len(events), size=12))):
        copy = loaded(settings.build(reward_range, 7), saved(copy))
        retirements += copy.observe(chunk)
    assert retirements == slot.retirements
    assert frozen(copy) == frozen(slot.policy)
    for item in slot.pool.items[-5:].tolist():
        assert copy.explain(item, slot.now) == slot.policy.explain(item, slot.now)


def test_choosing_learns_nothing(settings):
    slot = busy_slot(settings, 30, (0, 1))
    before = frozen(slot.policy)
    slot.now += 100
    slot.choose(25)
    assert frozen(slot.policy) == before


def test_late_rewards_for_forgotten_items_harm_nothing(settings):
    slot = Driver(settings.build((0, 1), 7), 4)
    served = slot.serve(50, pool=Pool(slot.pool.items[2:]))
    slot.policy.forget(slot.pool.items[2:])
    slot.pool = Pool(slot.pool.items[:2])
    untouched = slot.policy.explain(1, slot.now).state
    slot.report(served, REWARD, 1)
    assert slot.policy.explain(1, slot.now).state == untouched
    assert set(slot.serve(10)["item"]) <= {0, 1}
