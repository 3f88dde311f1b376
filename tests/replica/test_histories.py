import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from ennui.evidence.events import EVENT, IMPRESSION, REWARD, pack_event
from ennui.replica.histories import Histories
from ennui.replica.traffic import Traffic


def events_of(kind, item, steps, reward=0):
    """Served in batches of 100."""
    packed = b"".join(pack_event(kind, 0, 0, 0, item, 0, step // 100, reward, step, 0, 1, 0, 0) for step in steps)
    return np.frombuffer(bytearray(packed), EVENT)


def test_a_packed_event_has_the_stored_layout():
    fields = (2, 4, 6, 8, 10, 1.5, 2.5, 3.5, 12, 14, 16, 18, 20)
    assert np.frombuffer(pack_event(*fields), EVENT)[0].tolist()[:-1] == fields


@settings(max_examples=30)
@given(st.integers(1, 5000), st.integers(1, 50))
def test_buckets_merge_and_each_reward_lands_where_its_impression_did(impressions, every):
    histories = Histories()
    histories.observe(events_of(IMPRESSION, 7, range(impressions)))
    histories.observe(events_of(REWARD, 7, range(0, impressions, every), reward=1))
    buckets = histories.buckets(7)
    assert len(buckets) <= 32
    assert sum(size for _, size, _ in buckets) == impressions
    start = 0
    for started_at, size, reward in buckets:
        assert (started_at, reward) == (start // 100, sum(step % every == 0 for step in range(start, start + size)))
        start += size


def test_forgetting_one_item_leaves_the_others_whole():
    histories = Histories()
    for item in (1, 2, 3):
        histories.observe(events_of(IMPRESSION, item, range(100 * item)))
    before = histories.buckets(3)
    histories.forget(np.array([2], np.int32))
    histories.observe(events_of(REWARD, 2, [0], reward=1))
    assert (histories.rows["item"].tolist(), histories.buckets(3), histories.buckets(2)) == ([1, 3], before, [])


def test_traffic_drops_what_is_too_old_for_a_scale():
    traffic = Traffic()
    traffic.observe(np.array([3600.0, 3780.0]), np.array([True, True]), np.zeros(2))
    traffic.observe(np.array([3600.0]), np.array([False]), np.ones(1))
    series = traffic.series(3781)
    assert series["second"] == [(3780, 1, 0), (3781, 0, 0)]
    assert series["hour"] == [(3600, 2, 1)]
