from collections import Counter, deque

import numpy as np
import pytest

from ennui.evidence.events import ASIDE, IMPRESSION, REWARD, UNCONFIRMED, VIEW
from ennui.simulation.audience import audience_of
from ennui.simulation.contenders import build, contender
from ennui.simulation.run import play
from ennui.simulation.world import World
from tests.engine.witness import Witness

ITEMS = {"count": 6, "median_rate": 0.3}


def observed(world):
    witness = Witness()
    deque(play(audience_of(world, 0), witness, 0), 0)
    return np.array(witness.events)


@pytest.mark.parametrize("name", ["auto", "thompson", "ucb-threshold"])
def test_under_a_cap_each_viewer_gets_a_pin_and_every_other_item_just_so_often(name):
    world = World(requests=3000, items=ITEMS, audience={"viewers": 40}, slot={"frequency_cap": 2, "pinned": {1: 0}})
    audience = audience_of(world, 0)
    *_, served = play(audience, build(contender(name, world).settings, world, 0), 0)
    assert (served, [audience.times_shown(item) for item in range(6)]) == (3000, [2 * 40] * 6)


def test_a_capped_pin_gives_its_position_to_the_policy():
    slot = {"frequency_cap": 1, "pinned": {50: 0}}
    world = World(requests=100, items=ITEMS | {"count": 200}, audience={"viewers": 9, "positions": [0] * 50}, slot=slot)
    last = (events := observed(world))[events["position"] == 49]
    for viewer in range(1, 10):
        assert (last["item"][last["viewer"] == viewer] == 0).tolist() == [True, False, False, False]


def test_a_pin_holds_its_position_from_its_items_arrival_and_is_shown_nowhere_else():
    items = ITEMS | {"at_start": 5}
    world = World(requests=2000, items=items, audience={"positions": [1, 1, 1]}, slot={"pinned": {2: 5}})
    shown = (events := observed(world))[events["kind"] == IMPRESSION]
    arrival = (shown["item"] == 5).argmax()
    assert arrival > 3
    assert ((shown["item"] == 5) == (shown["position"] == 1))[arrival:].all()
    assert ((shown["item"] == 5) == (shown["flags"] == ASIDE)).all()


def test_with_confirmed_views_all_but_the_unseen_send_one_and_before_their_click():
    readers = {"unseen": {"share": 0.4, "length": 100}, "positions": [1, 0.5]}
    world = World(requests=4000, items=ITEMS, audience=readers, slot={"confirm_views": True})
    audience, witness = audience_of(world, 0), Witness()
    deque(play(audience, witness, 0), 0)
    lives = {}
    for event in witness.events:
        assert event["flags"] == UNCONFIRMED
        lives[event["step"]] = (*lives.get(event["step"], ()), event["kind"])
    kinds = Counter(lives.values())
    assert kinds.keys() == {(IMPRESSION,), (IMPRESSION, VIEW), (IMPRESSION, VIEW, REWARD)}
    assert kinds[IMPRESSION,] == 8000 - sum(map(audience.times_shown, range(6)))
    assert all(requests.unconfirmed for requests, _ in witness.asked)
