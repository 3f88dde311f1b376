from collections import Counter, deque

import numpy as np
import pytest

from ennui.evidence.events import CLICKED_BEFORE, IMPRESSION, REWARD
from ennui.simulation.audience import audience_of
from ennui.simulation.contenders import ORACLE, build, compete, contender
from ennui.simulation.run import BATCH, Oracle, play
from ennui.simulation.study import study
from ennui.simulation.world import World, load_world
from tests.engine.witness import Witness

REGULARS = World(
    requests=3000,
    items={"count": 10, "median_rate": 0.3},
    audience={"viewers": 120, "click_delay": 2, "positions": [1, 0.5]},
)


def test_events_and_viewers_memories_are_what_the_service_would_keep():
    audience, witness = audience_of(REGULARS, 0), Witness()
    deque(play(audience, witness, 0), 0)
    seen, clicked, served = Counter(), set(), {}
    last_requests, observed = witness.asked[-1]
    for index, event in enumerate(witness.events):
        pair = event["viewer"], event["item"]
        if index == observed:
            viewer = audience.viewer(REGULARS.requests - BATCH) + 1
            remembered = {(item, n, (who, item) in clicked, False) for (who, item), n in seen.items() if who == viewer}
            viewer_items = last_requests.viewer_items[: last_requests.viewer_starts[1]].tolist()
            assert {(item, n, bool(click), barred) for item, n, click, barred in viewer_items} == remembered
        if event["kind"] == IMPRESSION:
            assert (event["repeat"], bool(event["flags"] & CLICKED_BEFORE)) == (seen[pair], pair in clicked)
            seen[pair] += 1
            served[event["step"]] = event
        else:
            fields = ["item", "served_at", "position", "repeat", "flags"]
            assert served.pop(event["step"])[fields] == event[fields]
            clicked.add(pair)
    events = np.array(witness.events)
    rewards = events[events["kind"] == REWARD]
    assert (np.diff(events["at"]) >= 0).all()
    assert len(rewards) == pytest.approx(audience.earned, rel=0.1)
    assert (rewards["at"] - rewards["served_at"]).mean() == pytest.approx(2, rel=0.1)


@pytest.mark.parametrize(("days_apart", "repeats"), [(0.001, list(range(20))), (8, [0] * 30)])
def test_a_viewer_teaches_only_so_much_and_their_memory_fades(days_apart, repeats):
    items, pace = {"count": 1, "median_rate": 1e-9}, 1 / (days_apart * 86_400)
    world, witness = World(requests=30, requests_per_second=pace, items=items, audience={"viewers": 1}), Witness()
    deque(play(audience_of(world, 0), witness, 0, batch=1), 0)
    assert [event["repeat"] for event in witness.events] == repeats


def test_a_worker_has_not_seen_the_other_workers_latest_batches():
    witness = Witness()
    deque(play(audience_of(REGULARS, 0), witness, 0, workers=3), 0)
    assert [observed > 0 for _, observed in witness.asked[:4]] == [False, False, False, True]


@pytest.mark.parametrize("name", ["ucb-threshold", "ucb-threshold-exp3", "ucb-tp", "ssucb"])
def test_a_shortcut_earns_what_the_policy_earns_a_step_at_a_time(name):
    world = load_world("paper", requests=3000)
    entrant, quick, slow = contender(name, world), audience_of(world, 1), audience_of(world, 1)
    deque(compete(quick, entrant, 1), 0)
    deque(play(slow, build(entrant.settings, world, 1), 1, batch=1), 0)
    assert quick.earned == pytest.approx(slow.earned)


def test_the_oracles_shortcut_earns_what_it_earns_in_the_loop():
    world = load_world("front-page", requests=3010)
    quick, slow = audience_of(world, 1), audience_of(world, 1)
    deque(compete(quick, ORACLE, 1), 0)
    deque(play(slow, Oracle(slow), 1), 0)
    assert quick.earned == pytest.approx(slow.earned)


def test_algorithm_2_has_the_regret_that_a_separate_implementation_measured():
    world = load_world("paper")
    (result,) = study(world, [contender("ucb-threshold-exp3", world)], range(2))
    assert result.summary()["regret"] == pytest.approx(386_000, rel=0.1)
