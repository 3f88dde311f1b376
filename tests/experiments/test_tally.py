import numpy as np

from ennui.evidence.events import EVENT, IMPRESSION, REWARD, UNCONFIRMED, VIEW
from ennui.experiments.tally import SAMPLED_VIEWERS, Tally


def events(size, **fields):
    records = np.zeros(size, EVENT)
    for name, values in fields.items():
        records[name] = values
    return records


def traffic(size):
    rng = np.random.default_rng(size)
    return events(
        size,
        kind=rng.choice([IMPRESSION, REWARD], size, p=[0.9, 0.1]),
        variant=rng.integers(2, size=size),
        viewer=rng.integers(size, size=size) * (rng.random(size) < 0.9),
        step=np.arange(size),
        reward=rng.normal(size=size),
    )


def counted(*batches):
    tally = Tally(2)
    for batch in batches:
        tally.observe(batch)
    return tally


def test_copies_agree_however_events_are_cut_and_through_snapshots():
    log, copy = traffic(100_000), Tally(2)
    for number, piece in enumerate(np.split(log, np.sort(np.random.default_rng(0).integers(len(log), size=300)))):
        copy.observe(piece)
        if number % 50 == 0:
            snapshot, copy = copy.snapshot(), Tally(2)
            copy.restore(snapshot)
    np.testing.assert_equal(copy.snapshot(), counted(log).snapshot())


def test_a_snapshot_is_not_changed_by_later_events():
    tally = counted(events(3))
    snapshot = tally.snapshot()
    tally.observe(events(5000))
    assert snapshot["impressions"].sum() == 3


def test_memory_stops_growing():
    def size(tally):
        return sum(array.nbytes for array in tally.snapshot().values())

    assert size(counted(traffic(100_000))) == size(counted(traffic(400_000))) < 320_000


def test_viewers_count_once_each_and_then_by_a_fair_sample():
    few = events(900, viewer=np.arange(900) % 30 + 1, variant=np.arange(900) % 3 == 0)
    assert counted(few, few).counts().sampled_viewers.tolist() == [20, 10]
    many = events(200_000, viewer=np.arange(200_000) + 1, variant=np.arange(200_000) >= 150_000)
    np.testing.assert_allclose(counted(many).counts().sampled_viewers / SAMPLED_VIEWERS, [0.75, 0.25], atol=0.01)


def test_an_unconfirmed_impression_counts_when_it_is_seen():
    counts = counted(events(5, flags=UNCONFIRMED), events(2, flags=UNCONFIRMED, kind=VIEW)).counts()
    assert counts.impressions.sum() == 2
    assert counts.anonymous_requests.tolist() == [5, 0]


def test_a_request_with_no_viewer_stays_in_one_bucket_with_its_reward():
    request = events(3, position=[0, 1, 2], step=[70, 71, 72], served_at=5.5, at=5.5)
    click = events(1, kind=REWARD, reward=1, position=2, step=72, served_at=5.5, at=99)
    counts = counted(request, click).counts()
    assert counts.impressions[counts.reward > 0].tolist() == [3]
    assert counts.anonymous_requests.tolist() == [1, 0]


def test_the_requests_of_one_batch_fall_in_different_buckets():
    assert np.count_nonzero(counted(events(100, step=np.arange(100), served_at=5.5)).counts().impressions) > 90
