import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ennui.evidence.conditions import CLICKED, POSITION, REPEAT, SILENT, WORTH
from ennui.evidence.events import EVENT, IMPRESSION, MUTED, REWARD, UNCONFIRMED, VIEW
from ennui.evidence.records import MOST_BUCKETS
from ennui.evidence.tables import Evidence


def impressions(steps, item=7, **fields):
    """One a second."""
    events = np.zeros(len(steps), EVENT)
    events["kind"], events["item"] = IMPRESSION, item
    events["step"] = events["at"] = events["served_at"] = steps
    for name, value in fields.items():
        events[name] = value
    return events


def feedback(served, kind=REWARD, delay=0):
    events = served.copy()
    events["kind"], events["reward"], events["at"] = kind, kind == REWARD, served["at"] + delay
    return events


def buckets_after(*parts):
    evidence, events = Evidence(), np.concatenate(parts)
    evidence.observe(events[np.argsort(events["at"], kind="stable")].astype(EVENT))
    return evidence.buckets(evidence.history(7))


def test_an_impression_is_shared_between_the_two_nearest_knots_of_each_factor():
    (conditions,) = buckets_after(impressions([1], position=1, repeat=3))["conditions"]
    towards_4 = np.log(4 / 3) / np.log(5 / 3)
    expected = {POSITION + 1: 1, CLICKED: 1, WORTH: 1}
    expected |= {REPEAT + 2: (1 - towards_4) * 2**-0.85, REPEAT + 3: towards_4 * 2**-0.85}
    assert {knot: conditions[knot] for knot in np.flatnonzero(conditions)} == pytest.approx(expected)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(1, 20_000), st.integers(1, 50), st.sampled_from([0, 10, 100_000]))
def test_buckets_are_bounded_and_each_reward_lands_where_its_impression_did(count, every, delay):
    served = impressions(range(count))
    buckets = buckets_after(served, feedback(served[::every], delay=delay))
    assert len(buckets) <= MOST_BUCKETS
    assert buckets["first_step"].tolist() == [0, *buckets["seen"].cumsum()[:-1]]
    assert buckets["reward"].tolist() == [
        sum(step % every == 0 for step in range(first, last + 1))
        for first, last in buckets[["first_step", "last_step"]].tolist()
    ]


def test_recent_buckets_are_finer_and_a_sudden_change_keeps_its_edge():
    served = impressions(range(100_000))
    buckets = buckets_after(served, feedback(served[:30_000:5]), feedback(served[30_000::25]))
    assert buckets["seen"][-2] < 1000 < 10_000 < buckets["seen"].max()
    assert np.abs(buckets["first_step"] - 30_000).min() < 500


def test_unseen_and_muted_impressions_count_in_the_totals_but_teach_nothing():
    unconfirmed, muted = impressions(range(4), flags=UNCONFIRMED), impressions([4, 5], flags=MUTED)
    (bucket,) = buckets_after(unconfirmed, muted, feedback(unconfirmed[:1], VIEW), feedback(muted))
    assert (bucket.served, bucket.seen, bucket.conditions[CLICKED]) == (6, 3, 1)
    assert (bucket.reward, bucket.muted_reward) == (2, 2)


@pytest.mark.parametrize("filled_in_late", [False, True])
def test_a_long_gap_between_rewards_is_a_silence_unless_late_rewards_fill_it(filled_in_late):
    served = impressions(range(8000))
    clicks = feedback(served[::10], delay=100)
    in_gap = (clicks["step"] > 3000) & (clicks["step"] < 3200)
    clicks["at"][in_gap] += 250
    silent, late = buckets_after(served, clicks if filled_in_late else clicks[~in_gap])["conditions"].sum(0)[
        SILENT:WORTH
    ]
    assert (silent, late) == pytest.approx((0, 0) if filled_in_late else (199, 200 - 12 * 10), abs=15)
