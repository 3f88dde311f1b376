"""A failover to a replica that is behind, or a restore, takes Redis back in time under running workers."""

import pytest

from tests.calls import click_all, history, put_items, put_slot, recommend_many, shown, totals


def remember(redis):
    """Returns what takes Redis back to now, in one step."""
    dumps = {key: dump for key in redis.client.scan_iter() if (dump := redis.client.dump(key))}

    def rewind():
        with redis.client.pipeline() as transaction:
            transaction.flushall()
            for key, dump in dumps.items():
                transaction.restore(key, 0, dump)
            transaction.execute()

    return rewind


@pytest.mark.parametrize("policy", [{"name": "auto"}, {"name": "ucb-threshold", "horizon": 8000, "delta": 0.1}])
def test_a_new_impression_never_looks_like_an_old_ones_duplicate(instances, shared_redis, policy):
    first, second = instances
    put_items(first, "only")
    put_slot(first, policy=policy)
    kept = recommend_many(first, 5)
    click_all(first, kept[:3])
    rewind = remember(shared_redis)
    lost = recommend_many(first, 20)
    rewind()
    assert click_all(first, lost) == {"recorded": 20}  # readers still hold these
    new = recommend_many(second, 30) + recommend_many(first, 30)  # by then the log is longer than `first` knew it
    assert click_all(second, new) == {"recorded": 60}
    assert click_all(first, kept) == {"duplicate": 3, "recorded": 2}
    for instance in instances:
        for report in (totals(instance), history(instance, "only")):
            assert (report["impressions"], report["feedback"]) == (65, 85)


def test_workers_go_back_to_the_items_and_settings_that_redis_has(instances, shared_redis):
    first, second = instances
    put_items(first, "old")
    put_slot(first, policy={"name": "fixed", "items": ["old", "new"]})
    rewind = remember(shared_redis)
    put_items(first, "new")
    put_slot(first, policy={"name": "fixed", "items": ["new"]})
    assert shown(second, count=2) == ["new"]
    rewind()
    for instance in instances:
        assert totals(instance)["impressions"] == 0
    assert shown(first, count=2) == shown(second, count=2) == ["old"]
