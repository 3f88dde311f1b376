import struct

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ennui.engine.deciding import Engine
from ennui.engine.rules import REQUESTER, Rules
from ennui.engine.viewer_memory import Memories, with_events
from ennui.evidence.events import IMPRESSION, REWARD, UNCONFIRMED, VIEW, pack_event
from ennui.policies.base import ANSWERS_AFTER_A_CLICK, CLICKED_EARLIER, CLICKED_RECENTLY, Pool
from tests.engine.witness import Witness

NOW, WEEK = 1_800_000_000.0, 7 * 86_400


def told(memories, excluded=(), now=NOW, cap=None):
    """What a policy of slot 1 is told, when each of these viewers asks."""
    witness, pool = Witness(), Pool(np.array([1], np.int32))
    requesters = np.array([(row, 0, 0, -1) for row in range(len(memories))], REQUESTER)
    engine = Engine(Rules(1, cap), Memories.load(memories))
    engine.choose(witness, np.random.default_rng(0), now, pool, pool, 1, (), requesters, excluded)
    ((requests, _),) = witness.asked
    return requests.viewer_starts, requests.viewer_items


def recalled(remembered, now=NOW, cap=None):
    return {item: tuple(facts) for item, *facts in told([remembered], now=now, cap=cap)[1].tolist()}


def after(remembered, kind, item=5, slot=1, flags=0, reward=1):
    return with_events(
        remembered, Rules(slot), pack_event(kind, flags, 0, 0, item, NOW, NOW, reward, 0, 0, 0, 0, 0, 0, 0)
    )


def shown(times, item=5, remembered=b"", slot=1):
    for _ in range(times):
        remembered = after(remembered, IMPRESSION, item, slot)
    return remembered


def test_the_stored_form_stays_the_same_across_releases():
    hour = int(NOW / 3600) % 65_536
    entries = [(9, 2, 1, 1, hour), (0, 1, ANSWERS_AFTER_A_CLICK, 0, hour), (5, 1, 3, 3 | 0x80, hour)]
    remembered = after(shown(1, 9, shown(3), slot=65_538), REWARD)
    assert remembered == b"".join(struct.pack("<iHBBH", *entry) for entry in entries)


def test_counts_halve_each_week_so_that_a_capped_item_comes_back():
    remembered = after(shown(4), REWARD)
    assert [recalled(remembered, NOW + weeks * WEEK, cap=4)[5] for weeks in (0, 1, 3, 64, 100)] == [
        (4, CLICKED_RECENTLY, True),
        (2, CLICKED_EARLIER, False),
        *[(0, False, False)] * 3,
    ]


def test_a_click_is_recent_for_ten_answers_of_its_own_slot_or_until_the_hour_after_next():
    remembered = after(shown(1), REWARD)
    assert [recalled(remembered, NOW + hours * 3600)[5][1] for hours in (1, 2)] == [CLICKED_RECENTLY, CLICKED_EARLIER]
    for _ in range(ANSWERS_AFTER_A_CLICK):
        assert recalled(remembered)[5] == (1, CLICKED_RECENTLY, False)
        remembered = shown(1, 6, shown(1, 6, remembered, slot=2))
    assert recalled(remembered)[5] == (1, CLICKED_EARLIER, False)


def test_an_unconfirmed_impression_counts_for_the_cap_at_once_and_as_a_repeat_when_seen():
    remembered = after(b"", IMPRESSION, flags=UNCONFIRMED)
    assert recalled(remembered, cap=1) == {5: (0, False, True)}
    assert recalled(after(remembered, VIEW, flags=UNCONFIRMED), cap=2) == {5: (1, False, False)}


def test_a_needless_view_a_reward_of_nothing_and_feedback_on_no_item_change_nothing():
    remembered = shown(1, 6, after(shown(1), REWARD))
    assert after(remembered, VIEW) == after(remembered, REWARD, reward=0) == after(remembered, REWARD, 0) == remembered


def test_memory_is_bounded_and_drops_the_least_recent():
    remembered = b""
    for item in [*range(1, 401), 1, 401]:
        remembered = shown(1, item, remembered)
    assert sorted(recalled(remembered)) == [1, *range(3, 402)]
    assert sorted(recalled(after(remembered, REWARD, 3))) == [1, 3, *range(5, 402)]


@given(st.lists(st.tuples(st.integers(1, 2), st.sampled_from([1, 256, 257, 65_536, 65_537, 2**31 - 1]))), st.data())
def test_each_request_knows_its_own_slots_counts_and_its_bars(showings, data):
    remembered = b""
    for slot, item in showings:
        remembered = shown(1, item, remembered, slot)
    barred = data.draw(st.lists(st.sampled_from([1, 2, 257])))
    starts, found = told([b"", remembered, b""], [[], barred, [9]])
    assert (starts[:2].tolist(), found["item"][starts[2] :].tolist()) == ([0, 0], [9])
    expected = {item: showings.count((1, item)) for slot, item in showings if slot == 1} | dict.fromkeys(barred, "no")
    rows = found[: starts[2]].tolist()
    assert len(rows) == len(expected)
    assert {item: "no" if is_barred else repeat for item, repeat, _, is_barred in rows} == expected


def test_a_busy_slot_does_not_flush_another_slots_entries():
    remembered = shown(1)
    for item in range(1, 1001):
        remembered = shown(1, item, remembered, slot=2)
    assert list(recalled(remembered)) == [5]
