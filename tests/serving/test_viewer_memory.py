from hypothesis import given
from hypothesis import strategies as st

from ennui.policies.base import ANSWERS_AFTER_A_CLICK, CLICKED_EARLIER, CLICKED_RECENTLY
from ennui.serving import viewer_memory

NOW, WEEK = 1_800_000_000, 7 * 86_400


def recalled(remembered, now=NOW, barred=(), cap=None, slot=1):
    _, found = viewer_memory.viewer_items([remembered], [barred], slot, now, cap)
    return {item: tuple(facts) for item, *facts in found.tolist()}


def shown(times, item=5, remembered=b"", slot=1):
    for _ in range(times):
        remembered = viewer_memory.note(remembered, slot, item, NOW, served=1, seen=1)[0]
    return remembered


def test_counts_halve_each_week_so_that_a_capped_item_comes_back():
    remembered = viewer_memory.note(shown(4), 1, 5, NOW, clicked=1)[0]
    assert [recalled(remembered, NOW + weeks * WEEK, cap=4)[5] for weeks in (0, 1, 3, 100)] == [
        (4, CLICKED_RECENTLY, True),
        (2, CLICKED_EARLIER, False),
        (0, False, False),
        (0, False, False),
    ]


def test_a_click_is_recent_for_ten_answers_of_its_own_slot_or_until_the_hour_after_next():
    remembered = viewer_memory.note(shown(1), 1, 5, NOW, clicked=1)[0]
    assert [recalled(remembered, NOW + hours * 3600)[5][1] for hours in (1, 2)] == [CLICKED_RECENTLY, CLICKED_EARLIER]
    for _ in range(ANSWERS_AFTER_A_CLICK):
        assert recalled(remembered) == {5: (1, CLICKED_RECENTLY, False)}
        remembered = viewer_memory.note_answer(viewer_memory.note_answer(remembered, 2), 1)
    assert recalled(remembered) == {5: (1, CLICKED_EARLIER, False)}


def test_memory_is_bounded_and_drops_the_least_recent():
    remembered = b""
    for item in [*range(1, 401), 1, 401]:
        remembered = shown(1, item, remembered)
    assert sorted(recalled(remembered)) == [1, *range(3, 402)]


@given(st.lists(st.tuples(st.integers(1, 2), st.sampled_from([1, 256, 257, 65_536, 65_537, 2**31 - 1]))), st.data())
def test_each_request_knows_its_own_slots_counts_and_its_bars(showings, data):
    remembered = b""
    for slot, item in showings:
        remembered = shown(1, item, remembered, slot)
    barred = data.draw(st.lists(st.sampled_from([1, 2, 257])))
    starts, found = viewer_memory.viewer_items([b"", remembered, b""], [[], barred, [9]], 1, NOW, None)
    assert (starts[:2].tolist(), found["item"][starts[2] :].tolist()) == ([0, 0], [9])
    expected = {item: showings.count((1, item)) for slot, item in showings if slot == 1} | dict.fromkeys(barred, "no")
    rows = found[: starts[2]].tolist()
    assert len(rows) == len(expected)
    assert {item: "no" if is_barred else repeat for item, repeat, _, is_barred in rows} == expected


def test_a_busy_slot_does_not_flush_another_slots_entries():
    remembered = shown(1)
    for item in range(1000):
        remembered = shown(1, item, remembered, slot=2)
    assert list(recalled(remembered)) == [5]
