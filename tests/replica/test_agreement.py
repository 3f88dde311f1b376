"""Replicas that are fed one log directly, with no Redis."""

import random

import numpy as np
import pytest

from ennui.contract.slots import SlotSettings
from ennui.evidence.events import (
    CORRECTION,
    EVENT,
    IMPRESSION,
    LABEL,
    MUTED,
    OUTCOME,
    RETRACTION,
    REVISION,
    REVIVE,
    REWARD,
    forgetting,
    forgotten,
    labels,
    named,
    outcome_number,
    pack_event,
)
from ennui.policies.base import Retirement, Window
from ennui.replica.state import Replica
from ennui.serving.slot_config import SlotConfig
from ennui.serving.slot_record import SlotRecord
from ennui.store.snapshots import pack, unpack

RULE = {"name": "ucb-threshold", "horizon": 10_000, "delta": 0.9, "settle_after": 0.5}
POLICIES = [{"name": "auto"}, {"name": "auto"}, {"name": "thompson"}, {"name": "random"}, RULE]


class Log:
    """A slot's record and events, with a replica that hears of everything at once."""

    def __init__(self, **settings):
        self.record, self.entries, self.length, self.now, self.replica = SlotRecord(number=1), [], 0, 1000.0, None
        self.change(**settings)
        self.replica = Replica(b"", 0, self.config.plan)

    def change(self, promoted=None, **settings):
        before = self.record.model_copy(deep=True)
        self.record.change_settings(SlotSettings(**settings), self.now, promoted)
        if self.replica:
            self.record.keep_retirements(before, self.replica.counts)
        self.config = SlotConfig("slot", self.record.model_dump_json().encode())
        if self.replica:
            self.replica.configure(self.config.plan)

    def append(self, packed):
        self.length += len(packed) // EVENT.itemsize
        self.entries.append(packed)
        self.replica.apply(b"", self.length, packed)

    def serve(self, route, item, flags=0, skew=0):
        self.now += 0.01
        at, experiment = self.now + skew, self.config.experiment
        fields = [flags, 0, 0, item, at, at, 0, self.length, 0, route.learner, experiment, route.variant_index, 0, 0]
        self.append(pack_event(IMPRESSION, *fields))
        return fields

    def click(self, fields):
        self.append(pack_event(REWARD, *fields[:4], self.now, fields[5], 1, *fields[7:]))

    def buy(self, fields, name, *values):
        """The first value, and then each correction; 0 refunds."""
        for before, value in zip((None, *values), values, strict=False):
            amounts = (
                [(OUTCOME, value)] if before is None else [(RETRACTION, before), (CORRECTION, value)][: 1 + bool(value)]
            )
            for kind, amount in amounts:
                event = pack_event(kind, *fields[:4], self.now, fields[5], amount, *fields[7:])
                self.append(named(event, outcome_number(name)) + labels("order-1"))

    def reward(self, route, item):
        """As reported, and as its policy may learn."""
        evidence = self.replica.evidence_of(route.learner)
        return evidence.history(item).reward, evidence.buckets(evidence.history(item))["reward"].sum()


def state_of(log, replica):
    """Asking for a learner may build an idle one, so every replica is asked."""
    for learner in log.config.variants:
        replica.policy(learner)
    state = replica.snapshot() | {"reported": replica.counts.retirements}
    return {name: repr(array.tolist()) for name, array in state.items() if not name.startswith("crowds")}


def any_settings(draw):
    names = draw.sample("abc", draw.choice([0, 0, 2, 3]))
    return {
        "policy": draw.choice(POLICIES),
        "variants": [{"name": name, "policy": draw.choice([RULE, *POLICIES[:3]])} for name in names],
        "segments": draw.choice([[], ["x"], ["x", "y"]]),
        "reward_range": draw.choice([(0, 1), (0, 1), (0, 1), (0, 2)]),
        "goal": draw.choice([None, "purchase", "purchase", "signup"]),
    }


@pytest.mark.parametrize("seed", range(25))
def test_a_replica_that_replays_from_any_snapshot_under_the_newest_settings_agrees(seed):
    draw, unclicked, saved = random.Random(seed), [], [(0, 0, None)]
    log = Log(**(settings := any_settings(draw)))
    for _ in range(1500):
        chance, route = draw.random(), draw.choice(log.config.routes)
        if chance < 0.008:
            settings |= draw.sample(list(any_settings(draw).items()), draw.randint(1, 3))
            log.change(**settings)
        elif chance < 0.012:
            saved.append((len(log.entries), log.length, pack(log.replica.snapshot())))
        elif chance < 0.015:
            log.append(forgetting(np.array([draw.randint(1, 12)], np.int32), log.now).tobytes())
        elif chance < 0.018:
            log.append(pack_event(REVIVE, 0, 0, 0, 3, log.now, log.now, 0, 0, 0, route.learner, 0, 0, 0, 0))
        elif chance < 0.05:
            log.replica.policy(route.learner).explain(1, log.now)
        elif chance < 0.2 and unclicked:
            log.click(fields := unclicked.pop(draw.randrange(len(unclicked))))
            if chance < 0.1:
                log.buy(fields, draw.choice(["purchase", "signup"]), *draw.choice([[19.99], [5, 7.5], [5, 0]]))
            elif chance < 0.11:
                log.append(pack_event(REVISION, *fields[:4], log.now, fields[5], 0.25, *fields[7:]))
        else:
            unclicked.append(log.serve(route, draw.randint(1, 12), MUTED * (chance > 0.97), draw.uniform(-0.03, 0)))
    expected = state_of(log, log.replica)
    for entries, length, packed in saved:
        late = Replica(b"", length, log.config.plan)
        late.restore(unpack(packed, {}, length) if packed else {})
        late.apply(b"", log.length, b"".join(log.entries[entries:]))
        assert state_of(log, late) == expected


def test_a_snapshot_that_is_copied_while_events_arrive_is_of_the_moment_when_it_began():
    log, steady = (Log(variants=[{"name": "a"}, {"name": "rule", "policy": RULE}]) for _ in range(2))

    def traffic(each):
        for number in range(100):
            each.click(each.serve(each.config.routes[number % 2], 1 + number % 7))
        each.append(forgetting(np.array([3], np.int32), each.now).tobytes())

    traffic(log), traffic(steady)
    with log.replica.held() as copy:
        traffic(log)
        copied = copy()
    assert repr(copied) == repr(steady.replica.snapshot())
    traffic(steady)
    assert state_of(log, log.replica) == state_of(steady, steady.replica)


def test_late_feedback_reaches_the_slot_and_the_variants_that_started_after_its_impression():
    log = Log()
    early = log.serve(log.config.routes[0], 1)
    for number in range(20):
        log.change(policy={"name": "fixed", "items": [str(number)]})
    log.change(variants=[{"name": "a"}, {"name": "b", "policy": {"name": "thompson"}}])
    a, b = log.config.routes
    own = log.serve(a, 1, skew=-5)
    log.click(early)
    log.click(own)
    assert (log.reward(a, 1), log.reward(b, 1)) == ((1, 2), (0, 1))
    assert log.replica.slot_evidence(a.learner).history(1).reward == 2
    assert log.replica.policy(b.learner).explain(1, log.now).index == 1


def test_the_latest_thousand_retirements_outlive_their_learners_and_all_are_counted():
    log = Log()
    for first in (0, 700, 1400):
        for item in range(first, first + 700):
            log.replica.counts.note(log.config.routes[0].learner, Retirement(item, item, Window(1, 0, 0), 0))
        log.change(policy={"name": "fixed", "items": [str(first)]})
    counts = Replica(b"", 0, log.config.plan).counts
    assert (counts.retirements["item"].tolist(), counts.retirement_count) == (list(range(1100, 2100)), 2100)


def test_a_muted_reward_is_counted_and_teaches_no_policy():
    log = Log(policy={"name": "thompson"})
    (route,) = log.config.routes
    log.serve(route, 1)
    log.click(log.serve(route, 1, MUTED))
    assert (log.reward(route, 1)[0], log.replica.policy(route.learner).explain(1, log.now).index) == (1, 0)


def test_a_new_range_starts_new_evidence_and_going_back_finds_the_old():
    log = Log()
    served = log.serve(log.config.routes[0], 1)
    log.change(reward_range=(0, 5))
    log.click(served)
    assert log.replica.evidence_of(log.config.routes[0].learner).size == 0
    log.change()
    assert log.reward(log.config.routes[0], 1) == (1, 1)


def test_a_published_rule_keeps_its_run_through_promotion_a_rest_and_another_experiment():
    variants = [{"name": "a"}, {"name": "rule", "policy": RULE}]
    log = Log(variants=variants)
    log.click(log.serve(log.config.routes[1], 1))
    windows = log.replica.policy(log.config.routes[1].learner).explain(1, log.now).windows
    for settings in ({"policy": RULE, "promoted": "rule"}, {}, {"variants": variants}):
        log.change(**settings)
    rule = log.config.routes[1]
    assert windows
    assert log.replica.policy(rule.learner).explain(1, log.now).windows == windows
    assert log.reward(rule, 1) == (0, 1)


def test_an_unknown_kind_of_event_changes_nothing():
    log = Log(variants=[{"name": "a"}, {"name": "rule", "policy": RULE}])
    served = [log.serve(route, 1) for route in log.config.routes]
    before = state_of(log, log.replica)
    for fields in served:
        log.append(pack_event(LABEL + 1, *fields[:4], log.now + 9, log.now + 9, 1, *fields[7:]))
    assert state_of(log, log.replica) == before


def test_a_mass_deletion_takes_an_event_for_each_64_items():
    items = np.delete(np.arange(1, 6400, dtype=np.int32), [5, 64, 3000])
    events = forgetting(items, 1.0)
    assert (len(events), forgotten(events).tolist()) == (100, items.tolist())
