"""The service and the simulator make the same events of the same requests and feedback."""

from collections import deque

import numpy as np
import pytest

from ennui.client import Client
from ennui.evidence.events import (
    ASIDE,
    CLICKED_BEFORE,
    CONTEXT,
    DESCRIBE,
    EMPTY_ANSWER,
    EVENT,
    IMPRESSION,
    MUTED,
    REWARD,
    UNCONFIRMED,
    VIEW,
)
from ennui.evidence.signals import KINSHIP, PAGE, RECENT, level_of
from ennui.policies.fixed import FixedSettings
from ennui.simulation.audience import audience_of
from ennui.simulation.contenders import build
from ennui.simulation.run import play
from ennui.simulation.world import World
from loadtest.player import Player
from loadtest.stage import Stage
from tests.store.threaded import Threaded

POLICY = FixedSettings(items=["4", "0", "2", "1", "3"])  # which draws nothing at random
READERS = {"viewers": 8, "click_delay": 0.2, "positions": [1, 0.7, 0.5], "unseen": {"share": 0.3, "length": 5}}


def simulated(world):
    policy, batches = build(POLICY, world, 0), []
    policy.observe = batches.append
    deque(play(audience_of(world, 0), policy, 0, batch=1), 0)
    return np.concatenate(batches)


def served(world, service):
    """The slot's log, with items numbered as the simulator numbers them."""
    audience, cache = audience_of(world, 0), service.worker.cache
    with Client(service.url, "threaded") as admin:
        stage = Stage(admin, audience)
        stage.open(POLICY, None)
        assert not Player(audience, stage, service.url).play(1, lambda requests: None).errors
    _, packed = service.run(cache.slots[stage.slot].log.read_from(0, 10_000))
    events = np.frombuffer(bytearray(packed), EVENT)
    named = events["kind"] != EMPTY_ANSWER
    events["item"][named] = stage.numbers(list(map(cache.index.id_of, events["item"][named])))
    return events


def comparable(events):
    """Without the times. Viewers are numbered as they first come, and steps, which have gaps, by rank."""
    viewers, steps = {}, np.unique(events["step"], return_inverse=True)[1].tolist()
    rows = events[["viewer", "kind", "flags", "position", "repeat", "item", "reward"]].tolist()
    return [
        (step, viewers.setdefault(viewer, len(viewers)), *rest)
        for step, (viewer, *rest) in zip(steps, rows, strict=True)
    ]


@pytest.mark.parametrize(
    ("slot", "kinds", "flags"),
    [
        ({}, {IMPRESSION, REWARD}, CLICKED_BEFORE | MUTED),
        (
            {"frequency_cap": 9, "pinned": {3: 1}, "confirm_views": True},
            {IMPRESSION, VIEW, REWARD, EMPTY_ANSWER},
            CLICKED_BEFORE | ASIDE | UNCONFIRMED,
        ),
    ],
)
def test_a_policy_observes_the_same_events_in_both(redis_server, tmp_path, slot, kinds, flags):
    world = World(requests=200, items={"count": 5, "median_rate": 0.2}, audience=READERS, slot=slot)
    with Threaded(redis_server.url, tmp_path) as service:
        log = served(world, service)
    log = log[log["kind"] != DESCRIBE]  # the service knows its items' titles, which a world without signals lacks
    assert (set(log["kind"]), np.bitwise_or.reduce(log["flags"])) == (kinds, flags)
    expected = simulated(world)
    observed = log[(log["kind"] != EMPTY_ANSWER) & (log["flags"] & MUTED == 0)]
    assert comparable(observed[: len(expected)]) == comparable(expected)
    assert set(observed["kind"][len(expected) :]) <= {REWARD}  # only the load tester waits for the last clicks


def with_signals(events):
    """Each impression or piece of feedback with its signals, and with its context numbered as it first came."""
    contexts, context, found = {}, None, []
    for event in events:
        if event["kind"] == CONTEXT:  # two values, which the service sorts by their hashes
            context = contexts.setdefault(event["step"], len(contexts))
        elif event["kind"] != DESCRIBE and not event["flags"] & MUTED:
            found.append((event, context))
    kept = np.array([event for event, _ in found])
    return list(zip(comparable(kept), kept[["signals", "handicap"]].tolist(), (each for _, each in found), strict=True))


def without_rates(row):
    event, (signals, handicap), context = row
    return event, [level_of.py_func(signals, signal) for signal in (KINSHIP, PAGE, RECENT)], handicap, context


def descriptions(events):
    """Each item's first: its tags, and its past rate with how well that is known. Ages are on different clocks."""
    found = {}
    for item, tags, hints in events[events["kind"] == DESCRIBE][["item", "step", "reward"]].tolist():
        found.setdefault(item, (tags, int(hints) & 0xFFFF, int(hints) >> 32 > 0))
    return found


def test_they_agree_on_a_world_with_every_signal(redis_server, tmp_path):
    world = World(
        requests=200,
        items={"count": 5, "median_rate": 0.2},
        audience=READERS | {"viewers": 20},
        slot={"confirm_views": True},
        tags={"count": 4, "per_item": 2},
        past={"impressions": 100, "share": 0.8},
        dates={"backlog": 10**7},
        context={"device": {"values": 2, "effect": 0.5}, "country": {"values": 3}},
        about={"kinship": 2},
        tastes={"effect": 1},
    )
    with Threaded(redis_server.url, tmp_path) as service:
        log = served(world, service)
    events = simulated(world)
    expected = with_signals(events)
    # A viewer's taste and activity are set against the slot's click rate, of which a worker hears one call later.
    found = with_signals(log)[: len(expected)]
    assert list(map(without_rates, found)) == list(map(without_rates, expected))
    assert np.mean([ours == theirs for ours, theirs in zip(found, expected, strict=True)]) > 0.97
    assert descriptions(log) == descriptions(events)
    assert len({signals for _, (signals, _), _ in expected}) > 10
    assert len({context for *_, context in expected}) == 6
    assert all(any(column) for column in zip(*descriptions(events).values(), strict=True))
